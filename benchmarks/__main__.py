"""`make bench` runs the quick set once. Others: `make bench ARGS=all`, `make bench ARGS="small_files --runs 5"`.

It needs Linux, and 20 GB free in TMPDIR.
"""

import argparse
import importlib
import os
import platform

from benchmarks.rig import rig

BENCHMARKS = {
    "bulk": ["large_files", "small_files", "many_files", "stored_2_gib", "virus_scan", "a3m"],
    "inbox": ["inbox_sqlite", "inbox_postgresql", "batch"],
    "catalogue": ["catalogue_sqlite", "catalogue_postgresql"],
    "resting": ["start_up", "idle_serve"],
    "operations": ["every_operation", "growth"],
    "release": ["against_the_release"],
    "desk": ["desk_pages", "desk_transfers", "desk_large_asset"],
    "access": ["readers_sqlite", "readers_postgresql"],
    "reading": ["tiles", "facets"],
    "everyday": ["small_audit", "zip_of_scans", "thumbnails", "converting"],
    "inside": ["personal_data", "mailbox"],
    "appraisal": ["appraisal"],
    "workers": ["workers"],
    "drills": ["notices", "resuming", "catching_up"],
    "s3": ["s3_transfers", "s3_requests"],
    "validation": ["caught", "validation"],
    "scale": ["million_native", "million_bag", "million_problems", "dense_mets"],
    "bounds": ["memory", "one_file_from_s3", "limits"],
}
QUICK = """large_files small_files virus_scan small_audit zip_of_scans thumbnails converting s3_requests start_up idle_serve
against_the_release every_operation"""
modules = {name: module for module, names in BENCHMARKS.items() for name in names}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"quick, all, or some of {', '.join(modules)}")
parser.add_argument("--runs", type=int, help="Default: 3, and 1 without names")
arguments = parser.parse_args()
sets = {"quick": QUICK.split(), "all": list(modules)}
names = [one for name in arguments.names or ["quick"] for one in sets.get(name, [name])]
runs = arguments.runs or (3 if arguments.names else 1)
if unknown := set(names) - modules.keys():
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; medians of {runs} runs")
with rig(runs) as made:
    from tests.support.packages import native

    made.site().store(native())  # Warms this process.
    for name in names:
        getattr(importlib.import_module(f"benchmarks.{modules[name]}"), name)(made)
        made.clear()
