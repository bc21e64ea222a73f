"""Builds packages as other tools would, and reads DIPs back with the standard library alone."""

import hashlib
import io
import os
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

FILES = {"letter.txt": b"Dear keeper, the oil is on its way.\n", "scans/page 1.txt": b"Two barques passed at noon.\n"}


def mets(files=FILES, id="asset-1", title="Letters", *, algorithm="SHA-256", href=None, extra="", objid=""):
    href = href or (lambda path: f"file://./content/{quote(path)}")
    listed = "".join(
        f'<file ID="F{n}" SIZE="{len(data)}" CHECKSUMTYPE="{algorithm}" '
        f'CHECKSUM="{hashlib.new(algorithm.replace("-", "").lower(), data).hexdigest()}">'
        f'<FLocat LOCTYPE="URL" xlink:href={quoteattr(href(path))}/></file>\n'
        for n, (path, data) in enumerate(files.items())
    )
    identifier = f"<lmer:persistentIdentifier>{escape(id)}</lmer:persistentIdentifier>" if id else ""
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID={quoteattr(objid)}
      xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lmer="http://www.ddb.de/LMERobject">
<dmdSec ID="D"><mdWrap MDTYPE="DC"><xmlData><dc:title>{escape(title)}</dc:title></xmlData></mdWrap></dmdSec>{extra}
<amdSec><techMD ID="T"><mdWrap MDTYPE="OTHER"><xmlData>{identifier}
<lmer:numberOfFiles>{len(files)}</lmer:numberOfFiles></xmlData></mdWrap></techMD></amdSec>
<fileSec><fileGrp>
{listed}</fileGrp></fileSec>
<structMap><div DMDID="D">{"".join(f'<fptr FILEID="F{n}"/>' for n in range(len(files)))}</div></structMap>
</mets>
""".encode()


def native(files=FILES, id="asset-1", title="Letters", **options):
    return {"mets.xml": mets(files, id, title, **options), **below("content", files)}


def update(files=FILES, id="asset-1", title="Better title", **options):
    return {"mets.xml": mets(files, id, title, **options)}


def bag(files=FILES, info="External-Identifier: bag-1\n", version="0.97"):
    manifest = "".join(f"{hashlib.md5(data).hexdigest()}  data/{path}\n" for path, data in files.items())
    tags = {"bagit.txt": f"BagIt-Version: {version}\nTag-File-Character-Encoding: UTF-8\n", "bag-info.txt": info}
    return {name: text.encode() for name, text in (tags | {"manifest-md5.txt": manifest}).items()} | below(
        "data", files
    )


def below(folder, members):
    return {f"{folder}/{path}": data for path, data in members.items()}


def write(target, members, form=None):
    """A member whose data is None is a folder. The target's extension chooses the container."""
    target = Path(target)
    form = form or next(
        (f for f in ("zip", "tar", "tar.gz", "tgz", "tar.xz", "7z") if target.name.lower().endswith(f".{f}")), "folder"
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    if form == "folder":
        target.mkdir(exist_ok=True)
        for path, data in members.items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).mkdir(exist_ok=True) if data is None else (target / path).write_bytes(data)
    elif form == "zip":
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in members.items():
                archive.writestr(path + "/" * (data is None), data or b"")
    elif form == "7z":
        import py7zr

        with py7zr.SevenZipFile(target, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 1}]) as archive:
            for path, data in members.items():
                archive.write(target.parent, path) if data is None else archive.writestr(data, path)
    else:
        with tarfile.open(target, {"tar": "w", "tar.xz": "w:xz"}.get(form, "w:gz")) as archive:
            for path, data in members.items():
                info = tarfile.TarInfo(path)
                info.type, info.size, info.mtime = (
                    tarfile.DIRTYPE if data is None else tarfile.REGTYPE,
                    len(data or b""),
                    10**9,
                )
                archive.addfile(info, io.BytesIO(data or b""))
    return target


def read(source):
    """Files with their bytes, and empty folders with None."""
    source = Path(source)
    if source.is_dir():
        walked = [Path(folder, name) for folder, folders, files in os.walk(source) for name in (*folders, *files)]
        found = {str(path.relative_to(source)): None if path.is_dir() else path.read_bytes() for path in walked}
    elif source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            found = {i.filename.removesuffix("/"): None if i.is_dir() else archive.read(i) for i in archive.infolist()}
    else:
        with tarfile.open(source) as archive:
            found = {info.name: None if info.isdir() else archive.extractfile(info).read() for info in archive}
    return {p: data for p, data in found.items() if data is not None or not any(o.startswith(f"{p}/") for o in found)}


def content(dip):
    return {path.removeprefix("content/"): data for path, data in read(dip).items() if path.startswith("content/")}
