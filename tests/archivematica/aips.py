"""AIPs as Archivematica stores them."""

import io
import tarfile

from tests.sip.test_archivematica import UUID, aip, file_uuid
from tests.support.packages import bag, below

BY_PRODUCTS = {
    "logs/zqformats.log": b"Nothing was renamed",
    "logs/transfers/t/logs/tool.txt": b"The zqchatter of a tool",
    f"thumbnails/{file_uuid(0)}.jpg": b"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00\xff\xd9",
}


def payload(id, text="Fog"):
    files = aip({"log.txt": f"{text} {id}".encode(), "logs/keeper.txt": b"Gales"}, end="2020-12-31")
    files[f"METS.{id}.xml"] = files.pop(f"METS.{UUID}.xml").replace(UUID.encode(), id.encode())
    return files | BY_PRODUCTS


def packed(id, text="Fog", form="bz2", files=None):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode=f"w:{form}") as tar:
        for path, data in below(f"papers-{id}", bag(files or payload(id, text), "")).items():
            (member := tarfile.TarInfo(path)).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return output.getvalue()
