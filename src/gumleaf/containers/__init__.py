"""One reader per container. The bytes decide which, and a file that is none is itself the content."""

from collections import deque
from pathlib import Path

from gumleaf.base.problems import Code, rejection
from gumleaf.base.settings import Settings
from gumleaf.containers import folder, sevenzip, tar, zip
from gumleaf.containers.member import Container, Member, truncated, unreadable
from gumleaf.model import names

__all__ = ["Container", "Member", "open_container"]

# A tar comes first: it starts with a file's name, which may look like any other signature.
_READERS = (tar.Tar, zip.Zip, sevenzip.SevenZip)
_MARKS_OF_A_DOCUMENT = {"mimetype", "[Content_Types].xml", "META-INF/MANIFEST.MF"}  # ODF, EPUB, Office, JAR
_ZIPPED_FORMATS = (".cbz", ".idml", ".kmz", ".npz", ".qgz", ".siard", ".usdz", ".wacz")  # These have no such mark.


def open_container(path: Path, settings: Settings) -> Container:
    if path.is_dir():
        return folder.Folder(path, settings)
    if not path.exists():
        raise rejection(Code.SIP_NOT_FOUND, "There is no such file or folder. Check the path.", str(path))
    if not path.is_file():
        raise rejection(Code.LINK_OR_DEVICE, "A SIP is a regular file or a folder.", path.name)
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except PermissionError:
        raise unreadable(path.name) from None
    if head and not names.CONTAINER_SUFFIX.search(path.name) and _is_one_file(path, head, settings):
        return folder.LooseFile(path)
    for reader in _READERS:
        if reader.recognises(head):
            return reader(path, settings)
    if len(head) < 6 or (len(head) < 512 and b"\0" * 16 in head):
        raise truncated(path.name, "file")
    message = "This is named like a zip, tar or 7z, but is none, or its start is damaged. Pack and send it again."
    raise rejection(Code.UNKNOWN_CONTAINER, message, path.name)


def _is_one_file(path: Path, head: bytes, settings: Settings) -> bool:
    """What starts like a container is read to its end first, since damage may be why it does not look like one."""
    if tar.Tar.recognises(head):
        return tar.Tar(path, settings).is_another_file()
    if zip.Zip.recognises(head):
        archive = zip.Zip(path, settings)
        if not path.name.lower().endswith(_ZIPPED_FORMATS) and not _is_document(archive):
            return False
        archive.survey()
        for member in archive.members():
            deque(member.read(), maxlen=0)
        return True
    return not sevenzip.SevenZip.recognises(head)


def _is_document(archive: zip.Zip) -> bool:
    for member in archive.members():  # A package's own metadata comes first.
        if member.name.lower() in ("mets.xml", "bagit.txt"):
            return False
        if member.name in _MARKS_OF_A_DOCUMENT:
            return True
    return False
