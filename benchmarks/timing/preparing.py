"""What a case needs before it is timed. Each function takes the scene and the run's number, and may give names."""

import base64
import queue
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from urllib.parse import quote

from benchmarks.rig import MIB, expect, plainly
from benchmarks.timing.scenes import SOON, letters
from gumleaf.flows.runtime.engine import replaced_by
from tests.archivematica import aips, stand_in
from tests.support import samples
from tests.support.packages import native, write


def sip(scene, n):
    return {"sip": scene.site.package(letters(f"new-{n}"))}


def asset(scene, n):
    scene.site.store(letters(f"new-{n}"))


def assets(scene, n):
    """As many as the scene's size."""
    for number in range(scene.size):
        asset(scene, f"{n}-{number}")
    return {"ids": [f"new-{n}-{number}" for number in range(scene.size)]}


def held(scene, n):
    """The second of two edits that clash."""
    asset(scene, n)
    seen = _revision(scene, f"new-{n}")
    *_, last = (scene.site.edit(f"new-{n}", fields={"title": title}, of=seen) for title in ("Oil", "Tides"))
    return {"ingest": expect(last, "held").ingest_id}


def deposited(scene, n):
    return {"ingest": scene.site.deposit("sip.zip", [sip(scene, n)["sip"].read_bytes()]).ingest_id}


def dropped(scene, n):
    for number in range(scene.size):
        scene.site.drop(letters(f"new-{n}-{number}"), f"{n}-{number}.zip")


def requested(scene, n):
    asset(scene, n)
    return _requested(scene, f"new-{n}")


def requested_of_a_folder(scene, n):
    return _requested(scene, "disk", file=f"Box {scene.next_of('box') + 1}/")


def requested_of_many(scene, n):
    return _requested(scene, assets(scene, n)["ids"])


def requested_of_a_field(scene, n):
    expect(scene.site.edit("disk", fields={"creator": f"Writer {n}"}), "metadata_updated")
    expect(scene.site.edit("disk", fields={"creator": "Nobody"}), "metadata_updated")
    return _requested(scene, "disk", field="creator")


def _requested(scene, id, **part):
    return {"request": expect(scene.second.request_deletion(id, "Junk", **part), "requested").request_id}


def deleted(scene, n):
    names = requested(scene, n)
    expect(scene.site.approve_deletion(names["request"]), "deleted")
    return names


def a_box_to_spare(scene, n):
    """The request for it is cancelled afterwards."""

    def cancel():
        with plainly():
            [request] = (one for one in scene.site.deletions() if one.outcome == "requested")
            expect(scene.site.cancel_deletion(request.request_id), "cancelled")

    scene.after_the_case.callback(cancel)
    return {"box": "Box 1/", "quoted": quote("Box 1/"), "of": _revision(scene)}


def a_file(scene, n):
    """One that no other case has touched."""
    number = 4 * scene.next_of("file")
    path = f"Box {number // 50}/letter {number}.txt"
    return {"file": path, "quoted": quote(path), "of": _revision(scene)}


def unseen(scene, n):
    """The number of a page or a member that is in no cache."""
    return {"k": scene.next_of("unseen")}


def a_restriction(scene, n):
    path = a_file(scene, n)["file"]
    expect(scene.site.restrict("disk", "For now", path=path), "restricted")
    return {"which": next(one.id for one in scene.site.show("disk").restrictions if one.path == path)}


def _revision(scene, id="disk"):
    shown = scene.site.show(id, with_files=False)
    return f"v{shown.version}r{shown.revision}"


def account(scene, n):
    scene.site.add_user(f"user-{n}", "depositor")


def granted(scene, n):
    account(scene, n)
    return {"grant": scene.site.add_grant(f"user-{n}", "asset-1", "reader", until=SOON).grant_id}


def delivery(scene, n):
    packed = {f"new-{n}-{number}/a.txt": b"Oil %d %d" % (n, number) for number in range(scene.size)}
    return _uploaded(scene, write(scene.site.folder / f"delivery-{n}.zip", packed))


def export(scene, n):
    """Of assets that another archive has."""
    other, folder = scene.rig.site(), scene.site.folder / f"export-{n}"
    other.add_collection(f"theirs-{n}", "Theirs")
    for number in range(scene.size):
        other.store(letters(f"new-{n}-{number}"), collection=f"theirs-{n}")
    other.export(f"theirs-{n}", folder)
    return {"path": folder}


def sheet(scene, n):
    rows = "".join(f"item-{number},Title {n}\n" for number in range(scene.size))
    (path := scene.site.folder / f"sheet-{n}.csv").write_text(f"id,title\n{rows}")
    return _uploaded(scene, path)


def _uploaded(scene, path):
    """A way that needs it asks for `upload`."""
    return {"path": path, "upload": _Upload(scene, path)}


class _Upload:
    def __init__(self, scene, path):
        self._scene, self._path = scene, path

    def __format__(self, _):
        return upload(self._scene.client("admin"), "/api/v1", self._path.name, self._path.read_bytes())


def upload(client, prefix, name, data):
    said = {"Upload-Length": str(len(data)), "Upload-Metadata": f"filename {base64.b64encode(name.encode()).decode()}"}
    begun = client.post(f"{prefix}/uploads", headers=said).raise_for_status()
    for offset in range(0, len(data), MIB):
        piece = {"content": data[offset : offset + MIB], "headers": {"Upload-Offset": str(offset)}}
        client.patch(begun.headers["location"], **piece).raise_for_status()
    return begun.json()["upload_id"]


def mebibytes(scene, n):
    return {"data": random.Random(n).randbytes(scene.size * MIB)}


def upload_here(site, data):
    upload_id = site.begin_upload("film.bin", len(data)).upload_id
    for offset in range(0, len(data), MIB):
        site.continue_upload(upload_id, offset, [data[offset : offset + MIB]])
    return site.upload(upload_id, whole=True).upload_id


def aips_to_import(scene, n):
    scene.service.packages.clear()
    for id in map(stand_in.uuid, range(1000 * n + 1, 1000 * n + 1 + scene.size)):
        scene.service.add(id, aips.packed(id))


def pictures(scene, n):
    scene.site.add_collection(f"new-{n}", "Pictures")
    for number in range(scene.size):
        scene.site.store(native({"a.png": samples.picture("PNG")}, f"new-{n}-{number}"), collection=f"new-{n}")


def films(scene, n):
    for number in range(scene.size):
        scene.site.store(native({"film.bin": random.Random(f"{n} {number}").randbytes(200_000)}, f"new-{n}-{number}"))


def planned_job(scene, n):
    """An audit whose own run stands still after its plan, until the case has ended."""
    planned, go_on, parts = queue.Queue(), threading.Event(), scene.engine.parts

    def once_all_is_done(home, job_id, run_id):
        planned.put(job_id)
        go_on.wait()
        return parts(home, job_id, run_id)

    with replaced_by(scene.engine), mock.patch.object(scene.engine, "parts", once_all_is_done):
        audit = scene.after_the_case.enter_context(ThreadPoolExecutor(1)).submit(scene.site.audit, "papers")
        scene.after_the_case.callback(audit.result)
        scene.after_the_case.callback(go_on.set)
        return {"job": planned.get(timeout=120)}
