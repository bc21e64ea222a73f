"""How `format-1.tar.gz` was made. The file is never made again; a later release gets a frozen archive of its own.

With gumleaf installed from commit ba4fff1: `LOGNAME=archivist python -m tests.released.freeze_format_1 /srv/gumleaf`
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from gumleaf import Archive
from tests.released.holdings_1 import LATE, LETTERS_2, MAPS, PAGE, PHOTOS
from tests.support import packages, servers
from tests.support.packages import bag, native, update
from tests.support.site import flip

SETTINGS = 'storage.locations = ["./storage", "./second"]\nformats.review = ["text/html"]\nclamav.enabled = false\n'


def fill(archive, scratch):
    def send(name, members, expected, **options):
        result = archive.ingest(packages.write(scratch / name, members), **options)
        assert result.outcome == expected, result.problems

    (archive.home / "gumleaf.toml").write_text(SETTINGS)
    letters = {path: data for path, data in LETTERS_2.items() if data is not None}
    send("letters-1.zip", native(id="letters"), "stored")
    send("title.zip", update(id="letters", title="Letters of the keeper"), "metadata_updated")
    send("letters-2.tar", native(letters, "letters", "More letters") | {"content/empty folder": None}, "migrated")
    send("photos", PHOTOS, "stored", id="photos")
    packed = archive.pack(packages.write(scratch / "maps", MAPS), scratch / "maps.zip", "maps", "Maps")
    assert archive.ingest(packed).outcome == "stored"
    send("tides.zip", native(PAGE, "tides", "Tides"), "held")

    flip(next(archive.home.glob("second/*/*/*/urn*/v3/content/*/aip.tar")))
    assert sorted(result.outcome for result in archive.audit(all=True)) == ["good", "good", "repaired"]

    (archive.home / "gumleaf.toml").write_text(f'callback_url = "http://127.0.0.1:{servers.free_port()}"\n{SETTINGS}')
    send("bag.zip", bag(), "stored")
    assert archive.status().callbacks_pending == 1
    (archive.home / "gumleaf.toml").write_text(SETTINGS)
    packages.write(archive.home / "inbox/late.zip", native(LATE, "late"))


def without_owner(info):
    info.uid, info.gid, info.uname, info.gname = 0, 0, "", ""
    return None if info.name == "home/prefect" else info


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Archive(sys.argv[1]) as made:
        fill(made, Path(folder))
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz"), "x:gz") as frozen:
        frozen.add(made.home, "home", filter=without_owner)
