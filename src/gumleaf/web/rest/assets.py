"""Finding assets, and getting what they hold."""

from datetime import date
from typing import Annotated, Literal

from attrs import evolve
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.responses import Response

from gumleaf.access.previews import Size
from gumleaf.api import Archive
from gumleaf.catalogue.details import AssetDetail
from gumleaf.catalogue.differences import Change
from gumleaf.catalogue.file_hits import FileHit
from gumleaf.catalogue.file_listing import ArchivedFile
from gumleaf.model.results import Hit, RetrieveResult, Risk, Table, Validity, VirusScan
from gumleaf.operations import Retrieve
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Limit, Number, Offset, Text
from gumleaf.web.rest.answers import BYTES, RANGE, Body, answer, awaited, listing, many, of_a_job, one, router_for


class _AnyPath(PathConvertor):
    regex = "(?s:.+)"  # A name may have a line break.


register_url_convertor("anypath", _AnyPath())
router = router_for("assets")


@router.get("/assets", responses=many(Hit))
def search(
    me: Annotated[Caller, by_token(Archive.search)],
    q: Text = "",
    collection: Text | None = None,
    format: Text | None = None,
    scan: VirusScan | None = None,
    since: date | None = None,
    until: date | None = None,
    all_versions: bool = False,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Response:
    """The assets that match, best first."""
    hits = me.archive.search(
        q,
        format=format,
        since=since,
        until=until,
        virus_scan=scan,
        collection=collection,
        all_versions=all_versions,
        limit=limit,
        offset=offset,
    )
    return listing(hits, notes=hits.notes)


@router.get("/found-files", responses=many(FileHit))
def search_files(
    me: Annotated[Caller, by_token(Archive.search_files)],
    q: Text,
    collection: Text | None = None,
    all_versions: bool = False,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Response:
    """The files that have the words. `limit`, `offset` and `total` count assets."""
    hits = me.archive.search_files(q, collection=collection, all_versions=all_versions, limit=limit, offset=offset)
    return listing(hits, notes=hits.notes)


@router.get("/assets/{asset_id}", responses=one(AssetDetail))
def show(
    me: Annotated[Caller, by_token(Archive.show)],
    asset_id: Text,
    version: Number | None = None,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    """An asset or a collection. `limit` and `offset` page through its `contents`."""
    shown = me.archive.show(asset_id, version, with_files=False)
    contents = me.archive.folder(asset_id, "", shown.contents_version, limit=limit, offset=offset).files
    return answer(evolve(shown, contents=contents))


@router.get("/assets/{asset_id}/differences", responses=many(Change))
def differences(
    me: Annotated[Caller, by_token(Archive.diff)],
    asset_id: Text,
    old: Number,
    new: Number,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    """The files that differ between two versions."""
    changes = me.archive.diff(asset_id, old, new)
    return listing(Table(changes[offset : offset + limit], changes.total))


@router.get(
    "/assets/{asset_id}/files/{path:anypath}",
    responses=BYTES | {206: BYTES[200]},
    response_class=Response,
    openapi_extra=RANGE,
)
def download_file(
    me: Annotated[Caller, by_token(Archive.open_file)],
    asset_id: Text,
    path: Text,
    version: Number | None = None,
    member: Text | None = None,
) -> Response:
    """One file or a `member` of it, or with the header `Range` a part. Its ETag is its SHA-256."""
    return transfers.stored_file(me.request, me.archive.open_file(asset_id, path, version, member=member))


@router.get("/assets/{asset_id}/previews/{path:anypath}", response_class=Response)
def preview(
    me: Annotated[Caller, by_token(Archive.preview)],
    asset_id: Text,
    path: Text,
    version: Number | None = None,
    size: Size = "large",
    page: Number = 1,
    member: Text | None = None,
) -> Response:
    """A JPEG of a picture or a page, or the start of a text, sound or video."""
    return transfers.preview(me.archive.preview(asset_id, path, version, size=size, page=page, member=member))


class Retrieval(Body):
    type: Literal["asset", "fullmetadata", "checkconsistency"] = "asset"
    format: Literal["zip", "tar", "tar.gz"] = "zip"
    version: Number | None = None
    revision: Number | None = None
    file: Text | None = None
    premis: bool = False
    override: Text | None = None


@router.post("/assets/{asset_id}/retrievals", responses=of_a_job(RetrieveResult))
def retrieve(me: Annotated[Caller, by_token(Retrieve)], asset_id: Text, wanted: Retrieval | None = None) -> Response:
    """Makes a DIP of the asset, or of one folder or file. The result's `url` leads to it."""
    it = wanted or Retrieval()
    order = Retrieve(
        asset_id, it.type, it.format, it.version, it.revision, it.file, premis=it.premis, override=it.override
    )
    return awaited(me.start(order))


@router.get("/files", responses=many(ArchivedFile))
def files(
    me: Annotated[Caller, by_token(Archive.files)],
    id: Text | None = None,
    format: Text | None = None,
    validity: Validity | None = None,
    risk: Risk | None = None,
    sha256: Text | None = None,
    duplicates: bool = False,
    by_products: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """The files of each asset's latest version."""
    found = me.archive.files(
        id,
        format=format,
        validity=validity,
        sha256=sha256,
        duplicates=duplicates,
        by_products=by_products,
        risk=risk,
        limit=limit,
        offset=offset,
    )
    return listing(found)
