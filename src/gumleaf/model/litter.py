"""What a file that Finder or Explorer has left tells of. It shares the fate of that.

`._X` has the resource fork of X. A `.DS_Store` names what lies in its folder, and a `Thumbs.db` pictures it.
"""

from collections.abc import Container

from gumleaf.model.names import is_litter, nfc

_TWIN_TREE = "__MACOSX"
_CONTENT_FOLDERS = {"bag": ("data",), "native": ("content", "representations")}


def subject_of(path: str) -> str:
    """The file or folder that it belongs to. With a slash at its end, all that lies directly in that folder."""
    *folders, name = (step for step in nfc(f"/{path}").split("/") if step != _TWIN_TREE)
    name = name.removeprefix("._")
    folder = "/".join(folders[1:])
    return f"{folder}/" if is_litter(name) else f"{folder}/{name}".lstrip("/")


def subjects_with(path: str) -> tuple[str, str]:
    """Those of all litter that tells of this file or folder from outside it."""
    path = nfc(path.rstrip("/"))
    return path, f"{path.rpartition('/')[0]}/"


def place_in_content(kept_as: str, package_kind: str, folders: Container[str]) -> str | None:
    """Where litter that is kept in `provenance/` lay among the content. None if it lay beside that.

    Its path does not say how deep a wrapping folder or an exported package had the content, so there it is the longest
    end of its path that lies in one of these `folders`.
    """
    area, *steps = (step for step in nfc(kept_as).split("/") if step != _TWIN_TREE)
    is_exact = area == "submission"
    if not is_exact:
        steps = steps[1:]
    if tops := _CONTENT_FOLDERS.get(package_kind):
        at = next((at for at, step in enumerate(steps[: 1 if is_exact else -1]) if step in tops), len(steps))
        is_exact, steps = is_exact and steps[0] != "representations", steps[at + 1 :]
    if is_exact or not steps:
        return "/".join(steps) or None
    start = next((at for at in range(len(steps) - 1) if "/".join([*steps[at:-1], ""]) in folders), -1)
    return "/".join(steps[start:])
