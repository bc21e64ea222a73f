"""Appraising an asset of 100,000 files, in seconds of this process's processor time."""

import time
import zipfile

from benchmarks.rig import expect

FILES = 100_000


def appraisal(rig):
    site, disk = rig.site(), rig.scratch() / "disk.zip"
    with zipfile.ZipFile(disk, "w") as packed:
        for number in range(FILES):
            folder = f"{('Documents', 'Mail', 'Photos', 'Old PC')[number % 4]}/{1990 + number // 4 % 25}"
            packed.writestr(f"{folder}/f{number // 100 % 40}/file {number}.txt", f"text {number % 90_000}\n")
    expect(site.ingest(disk, "disk"), "stored")
    described = {"path": ["Mail", "Photos/1990"], "fields": {"title": "Mail"}}
    for label, work in {
        "Describing two folders": lambda: expect(site.edit("disk", **described), "metadata_updated"),
        "Closing two folders": lambda: site.restrict("disk", "A donor's wish", path=["Mail/1995", "Mail/1996"]),
        "The top of the tree": lambda: site.tree("disk"),
        "A folder of 1,000 files": lambda: site.tree("disk", "Mail/1995"),
        "Moving 25,000 files": lambda: expect(site.edit("disk", move={"Mail": "Post"}), "migrated"),
        "Asking to delete 1,000": lambda: expect(site.request_deletion("disk", "Junk", file="Post/1991/"), "requested"),
    }.items():
        started = time.process_time()
        work()
        print(f"{label}: {time.process_time() - started:.2f} s", flush=True)
