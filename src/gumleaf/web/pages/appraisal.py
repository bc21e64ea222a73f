"""Appraisal: an asset's files as a tree, and what staff do with a selection of them."""

from contextlib import suppress
from itertools import count
from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Form
from starlette.responses import RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, UnknownAsset, UsageError, rejection
from gumleaf.catalogue.levels import MAX_ROWS, Only, Order
from gumleaf.model import names
from gumleaf.model.edits import Revision, first_and_others, selection
from gumleaf.model.fields import Fields
from gumleaf.operations import Edit, RequestDeletion, Restrict
from gumleaf.web.callers import Caller, Started, by_session
from gumleaf.web.pages.editing import ChangedFields, form_for
from gumleaf.web.parameters import Blank, Number, Text, Ticked, Typed, TypedDay, Value
from gumleaf.web.rendering import link, page

router = APIRouter(prefix="/asset/appraise", include_in_schema=False)
_ROWS, _MAX_LOOKED_AT = 200, 5000
Action = Literal["describe", "move", "restrict", "remove", "delete"]


def _selected(selected: Annotated[list[Value], Form()] = []) -> list[str]:  # noqa: B006
    """Each path is percent-encoded, since a form would change its line breaks. One value may have several."""
    paths = selection(unquote(path) for some in selected for path in some.split())
    if not paths or not all(names.tidy(path) and "\0" not in path for path in paths):
        raise UsageError("Select a file or a folder first.")
    return paths


Selected = Annotated[list[str], Depends(_selected)]


@router.get("")
def tree(
    me: Annotated[Caller, by_session(Archive.tree)],
    id: Text,
    folder: Text = "",
    order: Order = "name",
    only: Annotated[Only | None, Blank] = None,
    p: Number = 1,
    or_above: bool = False,
) -> Response:
    """With `or_above`, a folder that has gone gives way to the one above it."""
    asset = me.managed(id)
    try:
        level = me.archive.tree(id, folder, order=order, only=only, limit=_ROWS, offset=(p - 1) * _ROWS)
    except UnknownAsset:
        if not (or_above and names.tidy(folder)):
            raise
        above = names.tidy(folder).rpartition("/")[0]
        return RedirectResponse(link("/asset/appraise", id=id, folder=above, or_above="true"), 303)
    return page(me.request, "appraisal", asset=asset, level=level, order=order, only=only, p=p, rows=_ROWS)


@router.get("/describe")
def describe_one(me: Annotated[Caller, by_session(Edit)], id: Text, path: Text) -> Response:
    return _form(me, id, "describe", [path], names.tidy(path).rpartition("/")[0], None)


@router.post("")
def choose(
    me: Annotated[Caller, by_session(Edit)],
    id: Text,
    action: Annotated[Action, Form()],
    of: Typed,
    paths: Selected,
    folder: Text = "",
) -> Response:
    """Only shows the form for that action, with what the selection amounts to."""
    return _form(me, id, action, paths, folder, of)


def _form(
    me: Caller, id: str, action: Action, paths: list[str], folder: str, of: str | None, taken: str = "", **typed: str
) -> Response:
    """After a move to a path that is `taken`, it has what was `typed`."""
    asset, chosen = me.managed(id), me.archive.selection(id, paths)
    _require_the_same_files(of or chosen.of, chosen.of)
    if action == "describe" and not chosen.files:
        raise UsageError("A folder without files cannot be described.")
    each = [me.archive.description(id, path).fields for path in chosen.paths[:2] if action == "describe"]
    fields: Fields = each[0] if len(each) == 1 else {}
    values = {"asset": asset, "selection": chosen, "action": action, "folder": folder.strip("/")}
    keeps = [one for one in asset.kept_by if not one.until or one.until >= now().date()]
    obstacles = {"keeps": keeps, "taken": taken, "typed": typed}
    return page(me.request, "appraisal_action", 409 if taken else 200, **values, **obstacles, **form_for(fields))


def _require_the_same_files(seen: str, latest: str) -> None:
    if Revision.parse(seen).version != Revision.parse(latest).version:
        raise rejection(
            Code.EDIT_STALE, "The files have changed since you looked. Load the tree again, and choose anew."
        )


def _require_the_latest(me: Caller, id: str, of: str) -> None:
    asset = me.managed(id)
    _require_the_same_files(of, str(Revision(asset.version, asset.revision)))


def _watch(job: Started, folder: str) -> Response:
    return RedirectResponse(link(f"/jobs/{job.id}", appraising=f"{folder}/"), 303)


@router.post("/describe")
def describe(
    me: Annotated[Caller, by_session(Edit)],
    id: Text,
    of: Typed,
    paths: Selected,
    fields: ChangedFields,
    folder: Text = "",
) -> Response:
    return _watch(me.start(Edit(id, fields, of=of, paths=paths)), folder)


@router.post("/move")
def move(
    me: Annotated[Caller, by_session(Edit)],
    id: Text,
    of: Typed,
    paths: Selected,
    into: Typed = "",
    new_name: Typed = "",
    seen_folder: Typed = "",
    folder: Text = "",
) -> Response:
    if new_name and (paths[1:] or "/" in new_name or not names.tidy(new_name.strip())):
        raise UsageError("A new name is for one file or folder, and has no slash.")
    is_renamed = new_name != _as_in_a_form(names.basename(paths[0].rstrip("/")))
    typed = {"into": into, "new_name": new_name}
    into = unquote(seen_folder) if into == _as_in_a_form(unquote(seen_folder)) else into.strip()
    to = f"{into}/{new_name.strip() * is_renamed}".lstrip("/")
    if taken := _taken(me, id, paths, to):
        return _form(me, id, "move", paths, folder, of, taken, **typed)
    return _watch(me.start(Edit(id, of=of, move=dict.fromkeys(paths, to))), folder)


def _taken(me: Caller, id: str, paths: list[str], to: str) -> str:
    """The first new path that the tree shows to be in use. The edit itself looks for every other obstacle."""
    above, _, name = to.rpartition("/")
    own = {names.nfc(names.tidy(path)) for path in paths}
    wanted = {names.nfc(names.tidy(f"{above}/{name or names.basename(path)}")) for path in own} - own
    with suppress(UnknownAsset):
        for offset in count(0, MAX_ROWS):
            rows = me.archive.tree(id, above, limit=MAX_ROWS, offset=offset).branches
            if taken := wanted.intersection(names.nfc(one.path.rstrip("/")) for one in rows):
                return min(taken)
            if offset + MAX_ROWS >= min(rows.total, _MAX_LOOKED_AT):
                break
    return ""


def _as_in_a_form(text: str) -> str:
    """What a person has left as it was shown keeps its line breaks, and the spaces at its ends."""
    return text.replace("\r", "").replace("\n", "")


@router.post("/remove")
def remove(
    me: Annotated[Caller, by_session(Edit)], id: Text, of: Typed, paths: Selected, folder: Text = ""
) -> Response:
    return _watch(me.start(Edit(id, remove=paths, of=of)), folder)


@router.post("/restrict")
def restrict(
    me: Annotated[Caller, by_session(Restrict)],
    id: Text,
    of: Typed,
    paths: Selected,
    reason: Typed = "",
    until: TypedDay = None,
    hide: Ticked = False,
    folder: Text = "",
) -> Response:
    _require_the_latest(me, id, of)
    first, more = first_and_others(paths)
    return _watch(me.start(Restrict(id, reason, until, path=first, hide=hide, more_paths=more)), folder)


@router.post("/delete")
def request_deletion(
    me: Annotated[Caller, by_session(RequestDeletion)],
    id: Text,
    of: Typed,
    paths: Selected,
    reason: Typed = "",
    folder: Text = "",
) -> Response:
    _require_the_latest(me, id, of)
    first, more = first_and_others(paths)
    return _watch(me.start(RequestDeletion(id, reason, first, more_files=more)), folder)
