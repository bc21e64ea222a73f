"""The archives that released versions made."""

import shutil
import tarfile
from pathlib import Path


def thawed(site, format_version):
    """The site, with that archive as its home."""
    shutil.rmtree(site.home)
    with tarfile.open(Path(__file__).with_name(f"format-{format_version}.tar.gz")) as archive:
        archive.extractall(site.folder, filter="data")
    return site.configure(storage__locations=["./storage", "./second"], inbox__settle_seconds=0)
