"""`make bench`, or `make bench ARGS="small_files --runs 5"`. It needs Linux, and 20 GB free in TMPDIR."""

import argparse
import importlib
import os
import platform

from benchmarks.rig import rig

BENCHMARKS = {
    "bulk": ["large_files", "small_files", "many_files", "stored_2_gib", "virus_scan", "a3m"],
    "inbox": ["inbox_sqlite", "inbox_postgresql", "batch"],
    "catalogue": ["catalogue_sqlite", "catalogue_postgresql", "start_up"],
    "desk": ["desk_pages", "desk_transfers", "desk_large_asset"],
    "access": ["readers_sqlite", "readers_postgresql"],
    "reading": ["tiles", "facets"],
    "inside": ["personal_data", "mailbox"],
    "appraisal": ["appraisal"],
    "workers": ["workers"],
    "drills": ["notices", "resuming", "catching_up"],
    "s3": ["s3_transfers"],
    "validation": ["caught", "validation"],
    "scale": ["million_native", "million_bag", "million_problems", "dense_mets"],
    "bounds": ["memory", "one_file_from_s3", "limits"],
}
modules = {name: module for module, names in BENCHMARKS.items() for name in names}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"Default: all of {', '.join(modules)}")
parser.add_argument("--runs", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.names) - modules.keys():
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; medians of {arguments.runs} runs"
)
with rig(arguments.runs) as made:
    from tests.support.packages import native

    made.site().store(native())  # Warms this process.
    for name in arguments.names or modules:
        getattr(importlib.import_module(f"benchmarks.{modules[name]}"), name)(made)
        made.clear()
