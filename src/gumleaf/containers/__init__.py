"""One reader per container. The bytes decide which, never the extension."""

from pathlib import Path

from gumleaf.base.problems import Code, rejection
from gumleaf.base.settings import Settings
from gumleaf.containers import folder, sevenzip, tar, zip
from gumleaf.containers.member import Container, Member, truncated, unreadable

__all__ = ["Container", "Member", "open_container", "open_container_or_file"]

# A tar comes first: it starts with a file's name, which may look like any other signature.
_READERS = (tar.Tar, zip.Zip, sevenzip.SevenZip)
_MARKS_OF_A_DOCUMENT = {"mimetype", "[Content_Types].xml", "META-INF/MANIFEST.MF"}  # ODF, EPUB, Office, JAR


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
    for reader in _READERS:
        if reader.recognises(head):
            return reader(path, settings)
    if len(head) < 6 or (len(head) < 512 and b"\0" * 16 in head):
        raise truncated(path.name, "file")
    message = "This is no zip, tar or 7z, or its start is damaged. Send one of those or a folder; see `gumleaf pack`."
    raise rejection(Code.UNKNOWN_CONTAINER, message, path.name)


def open_container_or_file(path: Path, settings: Settings) -> Container:
    """For Enduro, whose SIP may be one file. What is named like a container must be one, or it is damaged."""
    if not path.is_file() or path.name.lower().endswith((".zip", ".tar", ".7z", ".tgz", ".tar.gz")):
        return open_container(path, settings)
    with path.open("rb") as file:
        head = file.read(512)
    if zip.Zip.recognises(head) and not tar.is_plain_tar(head):
        names = {member.name for member in zip.Zip(path, settings).members()}
        is_container = not names & _MARKS_OF_A_DOCUMENT
    else:
        is_container = sevenzip.SevenZip.recognises(head) or (
            tar.Tar.recognises(head) and tar.Tar(path, settings).holds_a_tar()
        )
    return open_container(path, settings) if is_container else folder.LooseFile(path)
