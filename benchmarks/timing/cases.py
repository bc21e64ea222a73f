"""What is timed, by the scene in which it is done. `SCENES` has the usual size of each."""

from benchmarks.timing import preparing as with_
from benchmarks.timing import scenes
from benchmarks.timing.scenes import SOON
from benchmarks.timing.ways import Change, Read
from gumleaf import operations as do

# fmt: off
_NEW, _WHY = {"id": "new-{n}"}, {"reason": "Asked"}
_DECIDING = {"request": "{request}"}
_JPEG = "JFIF|Exif|\x00C\x00"
_FILE = "Box 0/letter 1.txt"


def _approving(label, before, grows=False):
    return Change(label, do.ApproveDeletion, "deleted", "delete approve {request}", "POST /deletions/{request}/approve",
                  "POST /deletions/{request}/approve sure=true", given=_DECIDING, before=before, grows=grows)


def _appraising(action, keys):
    return f"POST /asset/appraise/{action}?id=disk of={{of}} {keys}"


AMONG_ASSETS = [
    # First, since a desk that is running would load it.
    Change("load a deposit", do.LoadFromInbox, "stored", given={"ingest": "{ingest}"}, before=with_.deposited),
    Change("ingest", do.LoadSip, "stored", "ingest {sip} --collection papers",
           given={"path": "{sip}", "collection": "papers"}, before=with_.sip),
    Change("retrieve", do.Retrieve, "delivered", "retrieve letters", "POST /assets/letters/retrievals",
           "POST /asset/retrieve?id=letters", given={"id": "letters"}),
    Change("accept", do.Review, "metadata_updated", given={"ingest": "{ingest}", "decision": "accept"}, before=with_.held),
    Change("take back", do.TakeBack, "rejected", given={"ingest": "{ingest}"}, before=with_.held),
    Change("add a collection", do.AddCollection, "added", "collection add new-{n} --title Box",
           "POST /collections id title", "POST /collections id title", given=_NEW | {"title": "Box"}),
    Change("move into a collection", do.Move, "moved", "collection move new-{n} --to papers",
           "PUT /assets/new-{n}/collection collection=papers", "POST /asset/move?id=new-{n} collection=papers",
           given=_NEW | {"to": "papers"}, before=with_.asset),
    Change("audience", do.SetAudience, "audience_set", "audience new-{n} readers", "PUT /assets/new-{n}/audience audience",
           "POST /asset/audience?id=new-{n} audience", given=_NEW | {"audience": "readers"}, before=with_.asset),
    Change("restrict", do.Restrict, "restricted", "restrict new-{n} --reason Asked --hide",
           "POST /assets/new-{n}/restrictions reason hide", "POST /asset/restrict?id=new-{n} reason hide",
           given=_NEW | _WHY | {"hide": True}, before=with_.asset),
    Change("legal hold", do.SetLegalHold, "legal_hold_set", "legal-hold new-{n} --reason Asked",
           "POST /assets/new-{n}/legal-holds reason", "POST /asset/legal-hold?id=new-{n} reason",
           given=_NEW | _WHY, before=with_.asset),
    Change("retain", do.Retain, "retained", "retain new-{n} --until {soon} --reason Asked",
           "PUT /assets/new-{n}/retention reason until", "POST /asset/retain?id=new-{n} reason until",
           given=_NEW | _WHY | {"until": SOON}, before=with_.asset),
    Change("ask to delete", do.RequestDeletion, "requested", given=_NEW | _WHY, before=with_.asset),
    Change("cancel a deletion", do.CancelDeletion, "cancelled", given=_DECIDING, before=with_.requested),
    Change("delete", do.ApproveDeletion, "deleted", given=_DECIDING, before=with_.requested),
    Change("purge", do.Purge, r"\{{.+\}}"),
    Change("publish the report", do.PublishReport, ".*[Aa]ssets.*", grows=True),
    Read("search", lambda site, _: site.search("letters name77"), "example-77", "search letters name77",
         "/assets?q=letters+name77", "/search?q=letters+name77"),
    Read("search files", lambda site, _: site.search_files("page-3"), "page-3.txt", "search page-3 --files",
         "/found-files?q=page-3", grows=True),
    Read("facets", None, "Writer", desk="reader:/search?q=letters", grows=True),
    Read("show the collection", lambda site, _: site.show("papers"), "Papers", "show papers", "/assets/papers",
         "/asset?id=papers", grows=True),
    Read("show an asset", lambda site, _: site.show("letters"), "page-4", None, "reader:/assets/letters", "/asset?id=letters"),
    Read("the form to manage it", None, "Papers", desk="/asset/manage?id=letters", grows=True),
    Read("explain", lambda site, _: site.explain("letters", "second"), "rchivist", "explain letters --as second",
         "/assets/letters/access?name=second", "/asset/explain?id=letters&name=second"),
    Read("if public", lambda site, _: site.if_public("papers", limit=1000), "example-", None, "/assets/papers/if-public",
         grows=True),
    Read("due", lambda site, _: site.due(), "example-", "due", "/due", "/due", grows=True),
    Read("collections", lambda site, _: site.collections(), "box-1", None, "/collections", "/collections", grows=True),
    Read("status", lambda site, _: site.status(), "[Aa]ssets", None, "/status", "/", grows=True),
    Read("jobs", lambda site, _: site.jobs(), "done", "jobs", "/jobs", "/jobs"),
    Read("certificate", lambda site, its: site.certificate(its["request"]), "Junk", "delete certificate {request}",
         "/deletions/{request}/certificate", "/deletions/{request}/certificate", before=with_.deleted),
    Read("public first page", None, "Papers", desk="public:/", grows=True),
    Read("public item", None, "page-4", desk="public:/item/{letters}"),
    Read("public collection", None, "Letters", desk="public:/item/{papers}", grows=True),
    Read("public search", None, "name77", desk="public:/search?q=name77"),
    Read("IIIF collection", None, '"items"', desk="public:/iiif/{papers}/collection", grows=True),
    Read("OAI-PMH list", None, "resumptionToken", desk="public:/oai?verb=ListRecords&metadataPrefix=oai_dc", grows=True),
    Read("OAI-PMH record", None, "Letters",
         desk="public:/oai?verb=GetRecord&metadataPrefix=oai_dc&identifier=oai:127.0.0.1:{letters}"),
    Read("sitemap", None, "<loc>", desk="public:/sitemap.xml", grows=True),
    Read("links", lambda site, _: [one.external_id for one in site.links("papers")], "example-", "links papers",
         desk="/links.csv?system=atom&id=papers", grows=True),
    Change("hide the collection", do.Restrict, "restricted", given={"id": "papers", "reason": "{n}", "hide": True}, grows=True),
]

_OF_THE_DISK = [
    Read("show", lambda site, _: site.show("disk", with_files=False), "disk", None, "/assets/disk?limit=50", "/asset?id=disk"),
    Read("show to a reader", None, "letter", None, "reader:/assets/disk?limit=50", "reader:/asset?id=disk"),
    Read("top of the tree", lambda site, _: site.tree("disk").branches, "Box 0", None, "/assets/disk/tree",
         "/asset/appraise?id=disk", grows=True),
    Read("a folder of the tree", lambda site, _: site.tree("disk", "Box 0").branches, "letter 1", None,
         "/assets/disk/tree?path=Box 0", "/asset/appraise?id=disk&folder=Box 0"),
    Read("a file's page", lambda site, _: site.description("disk", _FILE), "Of the oil", None,
         f"/assets/disk/descriptions/{_FILE}", f"/asset/file?id=disk&path={_FILE}"),
    Read("download a file", lambda site, _: site.open_file("disk", _FILE).chunks(), "word1", None,
         f"reader:/assets/disk/files/{_FILE}", f"reader:/asset/download?id=disk&path={_FILE}"),
    Read("search files", lambda site, _: site.search_files("word1"), "letter 1", "search word1 --files",
         "reader:/found-files?q=word1", "reader:/search?q=word1"),
    Read("explain a file", lambda site, _: site.explain("disk", None, _FILE), "ublic", None,
         f"/assets/disk/access?path={_FILE}", f"/asset/explain?id=disk&path={_FILE}"),
    Read("public item", None, "letter 1", desk="public:/item/{disk}", grows=True),
    Change("restrict a file", do.Restrict, "restricted", "restrict disk --reason Asked --path {file}",
           "POST /assets/disk/restrictions reason path", _appraising("restrict", "reason selected={quoted}"),
           given={"id": "disk", "path": "{file}"} | _WHY, before=with_.a_file, grows=True),
    Change("move a file", do.Edit, "migrated", "edit disk --move {file} Moved/", "PATCH /assets/disk move",
           _appraising("move", "into=Moved selected={quoted}"), given={"id": "disk", "move": {"{file}": "Moved/"}},
           before=with_.a_file, grows=True),
]

AMONG_FILES = [
    *_OF_THE_DISK,
    Change("describe a file", do.Edit, "metadata_updated", "edit disk --path {file} --set title=Oil",
           "PATCH /assets/disk fields paths", _appraising("describe", "name=title value=Oil selected={quoted}"),
           given={"id": "disk", "fields": {"title": ["Oil"]}, "paths": ["{file}"]}, before=with_.a_file, grows=True),
    Change("ask to delete a folder", do.RequestDeletion, "requested", "delete request disk --reason Asked --file {box}",
           "POST /deletions id reason file", _appraising("delete", "reason selected={quoted}"),
           given={"id": "disk", "file": "{box}"} | _WHY, before=with_.a_box_to_spare, grows=True),
    _approving("delete a folder", with_.requested_of_a_folder, grows=True),
    Change("erase a field's values", do.ApproveDeletion, "deleted", given=_DECIDING, before=with_.requested_of_a_field,
           grows=True),
    Change("export", do.Export, "exported", given={"id": "disk", "to": "{folder}/out-{n}", "override": "Asked"}, grows=True),
]

AMONG_RESTRICTIONS = [
    *_OF_THE_DISK,
    Read("list them", None, "donor", "show disk", desk="/asset/restrictions?id=disk", grows=True),
    Read("due", lambda site, _: site.due(), "disk", grows=True),
    Change("lift one", do.Restrict, "lifted", "restrict disk --lift --which {which}",
           "DELETE /assets/disk/restrictions?which={which}", "POST /asset/lift?id=disk which",
           given={"id": "disk", "lift": True, "which": "{which}"}, before=with_.a_restriction, grows=True),
    Change("give a pass", do.AddGrant, "granted", grows=True,
           given={"who": "researcher", "id": "disk", "role": "reader", "until": SOON, "restricted": True} | _WHY),
    Change("export", do.Export, "exported", given={"id": "disk", "to": "{folder}/out-{n}", "override": "Asked"}, grows=True),
]

AMONG_CLOSED_FOLDERS = [
    Read("top of the tree", lambda site, _: site.tree("disk").branches, "Box 0", grows=True),
    Read("as a reader finds it", lambda site, _: site.seen_by(None).folder("disk"), "letter 1", grows=True),
]

AMONG_GRANTS = [
    Change("grant", do.AddGrant, "granted", "grant add user-{n} asset-1 --role reader", "POST /grants who id role",
           "POST /grants?id=asset-1 who role", given={"who": "user-{n}", "id": "asset-1", "role": "reader"},
           before=with_.account, grows=True),
    Change("revoke", do.RevokeGrant, "revoked", "grant revoke {grant}", "DELETE /grants/{grant}",
           "POST /grants/{grant}/revoke", given={"grant": "{grant}"}, before=with_.granted, grows=True),
    Change("set a role", do.SetRole, "role_.*", given={"name": "user-{n}", "role": "reader"}, before=with_.account, grows=True),
    Change("open an inbox", do.OpenInbox, "inbox_.*", "user inbox user-{n}", "PUT /users/user-{n}/inbox",
           "POST /accounts/inbox?name=user-{n}", given={"name": "user-{n}"}, before=with_.account, grows=True),
    Change("remove an account", do.RemoveUser, "removed", given={"name": "user-{n}"}, before=with_.account, grows=True),
    Change("retrieve", do.Retrieve, "delivered", None, "POST /assets/asset-1/retrievals", given={"id": "asset-1"}),
    Read("list them", lambda site, _: site.grants(), "department", "grant list", "/grants", "/grants", grows=True),
    Read("due", lambda site, _: site.due(), "grant", grows=True),
    Read("show an asset", lambda site, _: site.show("asset-1"), "page-4", "show asset-1", "/assets/asset-1", "/asset?id=asset-1"),
    Read("search by grants", lambda _, its: its["department"].search("letters"), "Letters", grows=True),
    Read("show by a grant", lambda _, its: its["department"].show("asset-1"), "page-4"),
    Read("explain", lambda site, _: site.explain("asset-1", "department"), "grant", None,
         "/assets/asset-1/access?name=department", "/asset/explain?id=asset-1&name=department"),
]

AMONG_MEMBERS = [
    Change("examine", do.Examine, "unchanged", "examine mail", "POST /assets/mail/examine", "POST /asset/examine?id=mail",
           given={"ids": ["mail"]}, grows=True),
    Read("50 members", lambda site, _: site.members("mail", "old.zip", limit=50), "0/49.txt", "members mail old.zip --limit 50",
         "/assets/mail/members?path=old.zip&limit=50", "/asset/file?id=mail&path=old.zip"),
    Read("take one out", lambda site, its: site.open_file("mail", "old.zip", member=f"0/{its['k']}.txt").chunks(), "word{k} ",
         None, "/assets/mail/files/old.zip?member=0/{k}.txt", "/asset/member?id=mail&path=old.zip&member=0/{k}.txt",
         before=with_.unseen),
    Read("a message", lambda site, its: site.member("mail", "inbox.mbox", f"{its['k']}.eml"), "Pay by card", None,
         "/assets/mail/member?path=inbox.mbox&member={k}.eml", "/asset/member?id=mail&path=inbox.mbox&member={k}.eml",
         before=with_.unseen),
    Read("personal data", lambda site, _: site.personal_data(limit=50), "inbox.mbox", "personal-data --limit 50",
         "/personal-data?limit=50", "/personal-data"),
    Read("search members", lambda site, _: site.search_files("word7"), "0/7.txt", "search word7 --files",
         "/found-files?q=word7", "/search?q=word7"),
]

AMONG_PAGES = [
    Read("viewer", None, "iiif", desk="/item/{book}?p=3", grows=True),
    Read("grid of pages", None, "thumbnail", desk="public:/item/{book}?view=pages", grows=True),
    Read("cover", None, _JPEG, desk="public:/item/{book}/thumbnail"),
    Read("manifest", None, "Canvas", desk="public:/iiif/{book}/manifest", grows=True),
    Read("a tile", None, _JPEG, desk="public:/iiif/{book}/{book_sha256}-1/0,0,256,256/256,/0/default.jpg"),
    Read("viewer of a PDF", None, "iiif", desk="public:/item/{pdf}?p={k}", before=with_.unseen),
    Read("manifest of a PDF", None, "Canvas", desk="public:/iiif/{pdf}/manifest", grows=True),
    Read("a new page of a PDF", lambda site, its: site.preview("pdf", "book.pdf", page=its["k"]).data, _JPEG, None,
         "/assets/pdf/previews/book.pdf?page={k}", "public:/item/{pdf}/thumbnail?of={pdf_sha256}-{k}", before=with_.unseen),
]

_EACH = {"grows": True, "per_item": True}
AMONG_ITEMS = [
    Change("rebuild", do.Rebuild, r".*assets={size}, problems=\[\].*", grows=True),
    # Before the desk has started, which would sweep too.
    Change("sweep the inbox", do.SweepInbox, "{size}", before=with_.dropped, grows=True),
    Change("audit", do.Audit, "good", "audit papers", "POST /assets/papers/audit", "POST /asset/audit?id=papers",
           given={"ids": ["papers"]}, **_EACH),
    Change("a part of an audit", do.Part, "[1-9][0-9]*", given={"job": "{job}"}, before=with_.planned_job, grows=True),
    Change("examine", do.Examine, "unchanged|changed", given={"ids": ["papers"]}, **_EACH),
    Change("export", do.Export, "exported", "export papers --to {folder}/out-{n}", "POST /assets/papers/exports",
           "POST /asset/export?id=papers", given={"id": "papers", "to": "{folder}/out-{n}"}, **_EACH),
    Change("export a sheet", do.ExportSheet, "exported", None, "POST /sheet-exports query collection",
           "POST /sheet/export query collection", given={"output": "{folder}/{n}.xlsx", "query": "*", "collection": "papers"},
           grows=True),
    Change("edit by a sheet", do.EditSheet, "metadata_updated", None, "POST /sheets upload={upload}",
           given={"sheet": "{path}"}, before=with_.sheet, **_EACH),
    Change("convert", do.Convert, "migrated", given={"format": "png", "to": "tiff", "ids": ["new-{n}"]},
           before=with_.pictures, **_EACH),
    Change("batch", do.Batch, "stored", None, "POST /deliveries upload={upload}",
           "POST /deliveries upload={upload} dry_run=false", given={"folder": "{path}"}, before=with_.delivery, **_EACH),
    Change("take in an export", do.Batch, "stored", "batch {path}", given={"folder": "{path}"}, before=with_.export, **_EACH),
    Change("import-archivematica", do.ImportArchivematica, "stored", "import-archivematica", "POST /imports",
           "POST /imports dry_run=false", before=with_.aips_to_import, **_EACH),
    _approving("delete many", with_.requested_of_many, grows=True),
    Read("upload as many MiB", lambda site, its: with_.upload_here(site, its["data"]), "[0-9a-f]{{32}}",
         before=with_.mebibytes, grows=True),
    Read("notify", lambda site, _: site.notify(test=True), "sent", "notify --test"),
]

AMONG_COPIES = [
    # A desk that is running replicates by itself, and would often be first.
    Change("replicate", do.Replicate, "replicated", "replicate", before=with_.films, **_EACH),
    Change("size a recall", do.Recall, "sized", "recall {bucket}", given={"location": "{bucket}"}, grows=True),
    Change("recall", do.Recall, "waiting", given={"location": "{bucket}", "dry_run": False}, grows=True),
]

SCENES = [
    (scenes.assets, 1000, "assets", AMONG_ASSETS),
    (scenes.files, 500, "files in an asset", AMONG_FILES),
    (scenes.restrictions, 100, "restrictions in an asset", AMONG_RESTRICTIONS),
    (scenes.closed_folders, 50, "hidden folders in an asset", AMONG_CLOSED_FOLDERS),
    (scenes.grants, 200, "accounts with a grant", AMONG_GRANTS),
    (scenes.members, 300, "members of a zip and of a mailbox", AMONG_MEMBERS),
    (scenes.pages, 50, "pages", AMONG_PAGES),
    (scenes.items, 3, "items in a job", AMONG_ITEMS),
    (scenes.cold, 2, "assets with a late and cold copy", AMONG_COPIES),
]
# fmt: on
