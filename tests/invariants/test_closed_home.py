"""Invariant 12, on disk: other users of the machine cannot read the archive."""

import os
import stat

from gumleaf import Archive
from tests.support.packages import native


def test_nothing_but_the_inbox_can_be_listed_or_read_by_others(site):
    (home := site.folder / "made by hand").mkdir(0o755)
    Archive(home).ingest(site.package(native()))
    readable = {path.name for path in [home, *home.iterdir()] if os.stat(path).st_mode & stat.S_IROTH}
    assert readable <= {"inbox", "locks", "history-id", ".restore-witness"}


def test_a_folder_that_holds_other_things_keeps_its_permissions(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    Archive(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755
