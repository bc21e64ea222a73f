"""Looking at an asset and its files, and downloading them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.access import previews
from gumleaf.access.previews import Size
from gumleaf.api import Archive
from gumleaf.base.problems import ContentError, SystemFault
from gumleaf.catalogue.folders import FOLDERS_PER_PAGE
from gumleaf.model.edits import Revision
from gumleaf.operations import Retrieve
from gumleaf.storage.backend import is_partly_cold
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages import inside
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeText, MaybeTyped, Number, Text, Ticked, Version
from gumleaf.web.rendering import PAGE_SIZE, page

router = APIRouter(prefix="/asset", include_in_schema=False)


@router.get("")
def asset(
    me: Annotated[Caller, by_session(Archive.show)],
    id: Text,
    version: Version = None,
    folder: Text = "",
    p: Number = 1,
    folder_page: Number = 1,
) -> Response:
    archive = me.archive
    shown = archive.show(id, version, with_files=False)
    skipped = (folder_page - 1) * FOLDERS_PER_PAGE
    listing = archive.folder(id, folder, version, limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE, folder_offset=skipped)
    pictured = {file.path for file in listing.files if previews.kind_of(file) in ("picture", "pages", "video")}
    then = [one for one in shown.versions if one.version == listing.version != shown.version]
    fields = archive.fields_of(id, str(Revision(then[-1].version, then[-1].revision))) if then else shown.fields
    return page(
        me.request,
        "asset",
        fields=fields,
        members=me.room.members(shown.asset_id, 12, 0)[0] if shown.is_collection else [],
        asset=shown,
        listing=listing,
        pictured=pictured,
        folder=folder.strip("/"),
        version=version,
        p=p,
        folder_page=folder_page,
        folders_before=skipped,
    )


@router.get("/history")
def history(me: Annotated[Caller, by_session(Archive.diff)], id: Text) -> Response:
    return page(me.request, "history", asset=me.managed(id))


@router.get("/differences")
def differences(
    me: Annotated[Caller, by_session(Archive.diff)], id: Text, old: Text, new: Text, p: Number = 1
) -> Response:
    shown, (before, after) = me.managed(id), map(Revision.parse, (old, new))
    changes, fields = me.archive.diff(id, before.version, after.version), me.archive.diff_fields(id, old, new)
    return page(me.request, "differences", asset=shown, changes=changes, fields=fields, old=before, new=after, p=p)


@router.get("/file")
def file(
    me: Annotated[Caller, by_session(Archive.file)], id: Text, path: Text, version: Version = None, p: Number = 1
) -> Response:
    archive = me.archive
    shown, view, text = archive.show(id, with_files=False), archive.file(id, path, version), None
    is_cold = False
    within = inside.of_a_file(me, shown, path, version, p)
    if view.preview == "text" and not (within["members"] or within["message"]):
        try:
            text = archive.preview(id, path, version).data.decode()
        except ContentError as error:
            text = error.problems[0].message
        except SystemFault as error:
            if not (is_cold := is_partly_cold(error)):
                raise
    return page(
        me.request,
        "file",
        asset=shown,
        view=view,
        text=text,
        is_cold=is_cold,
        is_playable=transfers.is_playable(path),
        version=version,
        p=p,
        **within,
    )


@router.get("/preview")
def preview(
    me: Annotated[Caller, by_session(Archive.preview)],
    id: Text,
    path: Text,
    version: Version = None,
    size: Size = "large",
    p: Number = 1,
    member: MaybeText = None,
) -> Response:
    return transfers.preview(me.archive.preview(id, path, version, size=size, page=p, member=member))


@router.get("/download")
def download(
    me: Annotated[Caller, by_session(Archive.open_file)],
    id: Text,
    path: Text,
    version: Version = None,
    member: MaybeText = None,
) -> Response:
    try:
        return transfers.stored_file(me.request, me.archive.open_file(id, path, version, member=member))
    except SystemFault as error:
        if not is_partly_cold(error):
            raise
        return page(me.request, "cold", 503, id=id, path=path, version=version)


@router.post("/retrieve")
def retrieve(
    me: Annotated[Caller, by_session(Retrieve)],
    id: Text,
    path: MaybeText = None,
    version: Version = None,
    format: Annotated[Literal["zip", "tar", "tar.gz"], Form()] = "zip",
    premis: Ticked = False,
    override: MaybeTyped = None,
) -> Response:
    return watch(me.start(Retrieve(id, format=format, version=version, file=path, premis=premis, override=override)))
