"""How `format-2.tar.gz` was made. The file is never made again; a later release gets a frozen archive of its own.

With gumleaf installed from commit 3ee4b5b: `python -m tests.released.freeze_format_2 /srv/gumleaf`
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from gumleaf import Archive
from tests.released import holdings_2 as given
from tests.released.freeze_format_1 import without_owner
from tests.support import packages, samples
from tests.support.packages import native

SETTINGS = 'storage.locations = ["./storage", "./second"]\nclamav.enabled = false\n'


def fill(admin, scratch):
    """Returns the accounts' tokens, which open nothing but this archive."""
    (admin.home / "gumleaf.toml").write_text(SETTINGS)
    roles = {"cataloguer": "archivist", "registrar": "archivist", "producer": "depositor", "visitor": "reader"}
    tokens = {name: admin.add_user(name, role, password=given.PASSWORD).token for name, role in roles.items()}
    archive, second, producer = (Archive(admin.home, token=tokens[name]) for name in list(roles)[:3])

    def send(id, members, by=archive, **options):
        result = by.ingest(packages.write(scratch / f"{id.replace('/', '-')}.zip", members), id, **options)
        assert result.outcome == "stored", result.problems

    def edit(id, **changes):
        assert archive.edit(id, **changes).outcome in ("migrated", "metadata_updated")

    send("letters", native(given.LETTERS_1, "letters"), producer)
    edit("letters", add=packages.write(scratch / "added", {"note.txt": given.NOTE}) / "note.txt")
    edit("letters", fields={"title": "Briefe aus Österreich", "creator": "Mueller", "date": "1984/.."})
    edit("letters", remove="letter.txt")

    (admin.home / "gumleaf.toml").write_text(f"{SETTINGS}validation.enabled = false\n")
    send("pictures", native({"pier.png": samples.picture("PNG", 16), "cut.jpg": samples.halved(samples.picture())}, ""))
    (admin.home / "gumleaf.toml").write_text(SETTINGS)
    assert [one.outcome for one in archive.examine("pictures")] == ["changed"]
    assert [one.outcome for one in archive.convert("pictures", format="image/png", to="tiff")] == ["migrated"]

    archive.add_collection("board", "Harbour Board")
    send("minutes", native(given.MINUTES, "minutes", "Minutes"), collection="board")
    assert archive.restrict("board", "Donor agreement", until="2140-12-31").outcome == "restricted"
    archive.restrict("letters", "A query about copyright")
    archive.restrict("letters", lift=True)

    send("portraits", given.archivematica_aip(samples.picture(size=8)))
    send("diaries", given.GRANTED_LATER)
    send("hdl:99/7", given.THESIS)

    for id, secret in (("crew", given.ERASED), ("tenants", given.HALF_ERASED), ("disputes", given.WITHDRAWN)):
        send(id, native(given.KEPT | {"private.txt": secret}, id, id.title()))
    send("gift", native({"gift.txt": b"A gift that was taken back.\n"}, "gift", "Gift"))
    archive.examine(all=True)
    assert {one.outcome for one in archive.audit(all=True)} == {"good"}
    assert archive.retrieve("letters", to=scratch).outcome == "delivered"

    def request(id, file):
        return archive.request_deletion(id, "A request for erasure", file=file).request_id

    assert second.approve_deletion(request("crew", "private.txt")).outcome == "deleted"
    assert second.approve_deletion(request("gift", None)).outcome == "deleted"
    assert archive.cancel_deletion(request("letters", "note.txt")).outcome == "cancelled"
    request("disputes", "private.txt")
    waiting = request("tenants", "private.txt")
    (admin.home / "second").rename(away := admin.home / "away")
    assert second.approve_deletion(waiting).outcome == "pending"
    away.rename(admin.home / "second")
    return tokens


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Archive(sys.argv[1]) as made:
        (made.home / "tokens.json").write_text(json.dumps(fill(made, Path(folder))))
    with tarfile.open(Path(__file__).with_name("format-2.tar.gz"), "x:gz") as frozen:
        frozen.add(made.home, "home", filter=without_owner)
