"""Every kind of person, by every hidden state, by every way to read. No answer has a marker that is not theirs."""

import inspect
import io
import re
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from gumleaf import Archive, NotAllowed
from gumleaf.base.clock import EPOCH
from gumleaf.base.problems import GumleafError, UsageError
from gumleaf.cli import app
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.flows.runtime.engine import replaced_by
from gumleaf.identity.register import Register
from gumleaf.operations import Audit, Retrieve
from gumleaf.web.app import ROUTERS
from tests.invariants.test_roles import placeholders
from tests.policy.holdings import MEMBER, OF_THE_DEPARTMENT, OF_THE_DEPOSITOR, OPEN, digest, stock
from tests.support.packages import native
from tests.support.plain_engine import PlainEngine
from tests.support.site import Site
from tests.web.desks import running
from tests.web.sites import address

PEOPLE = {
    "rhea": "reader",
    "dana": "depositor",
    "otto": "depositor",
    "kim": "reader",
    "res": "reader",
    "late": "reader",
}
"""Kim is the archivist of a department. Res has a pass for that, and Late had one."""
THEIR_OWN = {"dana": OF_THE_DEPOSITOR, "kim": OF_THE_DEPARTMENT, "res": OF_THE_DEPARTMENT - {"zqdeptreason"}}
QUERIES = ["", "zq*", "id:zq*", "title:zq*", "metadata:zq*", "path:zq*", "text:zq*", "source:*", "checksum:*"]
QUERIES += ["path:zqh*", "path:zqw*", "path:zqr*", "text:zqc*", "text:zqh*", "metadata:zqs*", "zqnewfielt:x"]
HIDDEN_BYTES = ["zqnewtext", "zqhiddenfiletext", "zqhiddenfoldertext", "zqremovedtext", "zqwithdrawnfiletext"]
JOBS_OF_OTHERS, REQUESTS, INGESTS = [], [], []


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("matrix")).configure(public__url="https://archive.example")
    with replaced_by(PlainEngine()), running(site) as desk:
        for name, role in PEOPLE.items():
            desk.token(role, name)
        subjects = stock(site, desk.tokens["dana"])
        site.add_grant("kim", "department", "archivist")
        site.add_grant(
            site.add_user("zqresearcher", "guest").name, "zqstaffboxid", "reader", until="2999-01-01", reason="zqreason"
        )
        passes = [
            site.add_grant(name, "department", "reader", until="2999-01-01", restricted=True, reason="A thesis")
            for name in ("res", "late")
        ]
        ended = (register := Register.of(site.repository)).read().grants[passes[1].grant_id]
        register.save(grants=[ended.model_copy(update={"until": EPOCH.date()})])
        site.send({"zqheldname.txt": b"zqheldtext"}, "zqheldpackage.zip", id="retitled", title="zqheldtitle")
        [own] = Archive(site.home, token=desk.tokens["dana"]).ingests()
        others = next(one for one in site.ingests() if one.external_id == "zqnewid")
        INGESTS.extend([own.ingest_id, others.ingest_id])
        REQUESTS.extend(one.request_id for one in site.deletions())
        site.add_user("boss", "admin")
        for order in (Audit(all=True), *(Retrieve(one.id, file=one.path) for one in subjects.values())):
            JOBS_OF_OTHERS.append(job_id := site.submit(order).job_id)
            carry_here(site._home, job_id)
        yield SimpleNamespace(site=site, desk=desk, subjects=list(subjects.values()), states=subjects)


def markers(text, asked=()):
    """Whoever has typed a name is told nothing by its echo."""
    typed = set(re.findall("zq[a-z]+", " ".join(map(str, asked))))
    digests = {f"the digest of {word}" for word in HIDDEN_BYTES if digest(word) in text and digest(word) not in asked}
    return (set(re.findall("zq[a-z]{3,}", text)) - typed) | digests


def as_text(answer):
    if isinstance(answer, Iterator):
        return " ".join(map(as_text, answer))
    if isinstance(answer, list):
        return f"{getattr(answer, 'notes', '')} {' '.join(map(as_text, answer))}"
    if isinstance(getattr(answer, "path", None), Path):
        return f"{answer.as_dict()} {as_text(answer.path)}"
    if isinstance(answer, Path):
        return " ".join(as_text(one.read_bytes()) for one in [answer, *answer.rglob("*")] if one.is_file())
    return str(answer.as_dict() if hasattr(answer, "as_dict") else answer)


def require_only_their_own(name, seen, site):
    allowed = OPEN | THEIR_OWN.get(name, set())
    assert not [
        way for way, (text, asked) in seen for job in JOBS_OF_OTHERS if job[:8] in text and job not in str(asked)
    ]
    seen = [(way, answer) for way, answer in seen if not way.endswith("/jobs")]  # Their own repeat what they typed.
    leaks = {(way, marker) for way, (text, asked) in seen for marker in markers(text, asked) - allowed}
    assert sorted(leaks) == []
    assert not [way for way, (text, _) in seen if f"{site.home}/storage" in text]
    assert allowed <= set().union(*(markers(*answer) for _, answer in seen)), "What is open must be seen"


def resend(site, subject):
    return site.package(native({"new.txt": b"New"}, subject.id, "A new title"))


def opened(archive, subject, member):
    return archive.open_file(subject.id, subject.path, subject.version, member=member).chunks()


def fetched(archive, subject):
    order = Retrieve(subject.id, version=subject.version, file=subject.path)
    return archive.fetch(order, archive.run(order))


OF_A_SUBJECT = {
    "show": lambda a, s: a.show(s.id, s.version),
    "folder": lambda a, s: [a.folder(s.id, "", s.version), a.folder(s.id, s.path.rpartition("/")[0], s.version)],
    "file": lambda a, s: a.file(s.id, s.path, s.version),
    "files": lambda a, s: a.files(s.id),
    "description": lambda a, s: [
        attempted(a.description, s.id, one) for one in (s.path, s.path.rpartition("/")[0], "cover.txt")
    ],
    "tree": lambda a, s: a.tree(s.id),
    "selection": lambda a, s: a.selection(s.id, [s.path]),
    "open_file": lambda a, s: [attempted(opened, a, s, member) for member in (None, MEMBER)],
    "preview": lambda a, s: [
        attempted(partial(a.preview, s.id, s.path, s.version, member=member)) for member in (None, MEMBER)
    ],
    "members": lambda a, s: a.members(s.id, s.path, s.version),
    "member": lambda a, s: [attempted(a.member, s.id, s.path, member, s.version) for member in ("", MEMBER)],
    "personal_data": lambda a, s: a.personal_data(s.id),
    "search": lambda a, s: a.search(collection=s.id),
    "search_files": lambda a, s: a.search_files("zq*", collection=s.id),
    "reading_room": lambda a, s: [a.reading_room().item(s.id), a.reading_room().book(s.id)],
    "links": lambda a, s: a.links(s.id),
    "if_public": lambda a, s: a.if_public(s.id),
    "fetch": fetched,
    "export": lambda a, s: [a.export(s.id, folder := a.home.parent / uuid.uuid4().hex), folder],
    "diff": lambda a, s: a.diff(s.id, 1, 1),
    "diff_fields": lambda a, s: a.diff_fields(s.id, "v1r1", "v1r2"),
    "fields_of": lambda a, s: a.fields_of(s.id, "v1r1"),
    "explain": lambda a, s: a.explain(s.id, "rhea"),
    "log": lambda a, s: a.log(s.id),
    "grants": lambda a, s: a.grants(s.id),
    "seen_by": lambda a, s: [
        attempted(viewed, s.id) for other in [a.seen_by("boss")] for viewed in (other.show, other.files)
    ],
    "retrieve": lambda a, s: [
        a.retrieve(s.id, format="unpacked", version=s.version),
        a.retrieve(s.id, format="unpacked", file=s.path.partition("/")[0], version=s.version),
        a.retrieve(s.id, "fullmetadata", version=s.version, revision=1),
        a.retrieve(s.id, "fullmetadata"),
    ],
}
OF_THE_ARCHIVE = {
    "search": lambda a: [a.search(query, limit=None) for query in QUERIES],
    "search_files": lambda a: [
        a.search_files(query, limit=None, all_versions=every) for query in QUERIES for every in (False, True)
    ],
    "personal_data": lambda a: a.personal_data(),
    "list": lambda a: a.list(),
    "files": lambda a: [a.files(), a.files(duplicates=True), a.files(risk="infected"), a.files(by_products=True)],
    "collections": lambda a: a.collections(),
    "ingests": lambda a: a.ingests(),
    "whoami": lambda a: a.whoami(),
    "attention": lambda a: a.attention(),
    "held": lambda a: a.held(),
    "deletions": lambda a: a.deletions(),
    "log": lambda a: a.log(),
    "grants": lambda a: a.grants(ended=True),
    "due": lambda a: a.due(36500),
    "report": lambda a: a.report().csv(),
    "certificate": lambda a: [attempted(a.certificate, one) for one in REQUESTS],
    "seen_by": lambda a: [a.seen_by("boss").search(query, limit=None) for query in QUERIES],
    "jobs": lambda a: [job for job in a.jobs(limit=10_000) if job.actor != a.actor.name],
    "job": lambda a: [attempted(a.job, one) for one in JOBS_OF_OTHERS],
    "job_result": lambda a: [attempted(a.job_result, one) for one in JOBS_OF_OTHERS],
    "fetch_export": lambda a: [attempted(a.fetch_export, one) for one in JOBS_OF_OTHERS],
    "cancel_job": lambda a: [attempted(a.cancel_job, one) for one in JOBS_OF_OTHERS],
    "ingest_result": lambda a: [attempted(a.ingest_result, one) for one in INGESTS],
    "receipt": lambda a: [attempted(a.receipt, one) for one in INGESTS],
    "retrieve": lambda a: [
        a.retrieve("retitled", format="unpacked", premis=True),
        *(a.retrieve("with-removed", one) for one in ("retrieveall", "simple_retrieve", "checkconsistency")),
    ],
}
THAT_READ_NOTHING_STORED = {"pack", "deposit", "batch", "close", "require", "issue_token", "revoke_token"}
THAT_READ_NOTHING_STORED |= {"set_password", "run", "submit", "take_back", "dismiss"}
THAT_READ_NOTHING_STORED |= {"begin_upload", "continue_upload", "upload", "drop_upload"}
"""A batch and a deposit end in ingests, and `run` and `submit` are what the other methods call."""


def attempted(call, *arguments):
    try:
        return as_text(call(*arguments))
    except GumleafError as error:
        return str(error.problems)
    except UsageError as error:
        return str(error)


def through_python(archive, name):
    opened = Archive(archive.site.home, token=archive.desk.tokens[name])
    seen = [
        (way, (attempted(call, opened, one), one)) for way, call in OF_A_SUBJECT.items() for one in archive.subjects
    ]
    seen += [(way, (attempted(call, opened), QUERIES)) for way, call in OF_THE_ARCHIVE.items()]
    for one in archive.subjects:
        sip = resend(archive.site, one)
        seen.append(("ingest", (attempted(lambda: opened.ingest(sip, dry_run=True)), one)))  # noqa: B023
    return seen


@pytest.mark.parametrize("name", PEOPLE)
def test_python(archive, name):
    require_only_their_own(name, through_python(archive, name), archive.site)


def test_these_ways_show_every_marker_to_staff(archive):
    """So that the silence of the others means something."""
    archive.desk.token("archivist")
    found = set().union(*(markers(text) for _, (text, _) in through_python(archive, "archivist")))
    states = ("new", "staff", "boxed", "hidden", "below")
    assert {f"zq{state}{part}" for state in states for part in ("id", "title", "field", "name", "text")} <= found
    assert {"zqhiddenfiletext", "zqhiddenfolderpath", "zqclosedtext", "zqwithdrawnfilename", "zqremovedtext"} <= found
    assert {"zqreason", "zqstatedreason", "zqformertitle", "zqarchivistname", "zqpackagename", "zqclosedboxid"} <= found
    assert {"zqfileabout", "zqfolderabout", "zqformerpath"} <= found
    assert {"zqheldname", "zqheldtitle", "zqresearcher"} <= found


def test_every_other_method_refuses_all_but_staff(archive):
    opened = Archive(archive.site.home, token=archive.desk.tokens["dana"])
    listed = {*OF_A_SUBJECT, *OF_THE_ARCHIVE, "ingest", *THAT_READ_NOTHING_STORED}
    for name, method in inspect.getmembers(Archive, inspect.isfunction):
        if not name.startswith("_") and name not in listed:
            with pytest.raises(NotAllowed):
                method(opened, **placeholders(method))


CHANGES = {
    "edit": lambda a, id: a.edit(id, fields={"title": "Mine"}),
    "moving a file": lambda a, id: a.edit(id, move={"cover.txt": "mine.txt"}),
    "restrict": lambda a, id: a.restrict(id, lift=True, all=True),
    "set_audience": lambda a, id: a.set_audience(id, "public"),
    "move": lambda a, id: a.move(id, "department"),
    "legal_hold": lambda a, id: a.legal_hold(id, lift=True),
    "retain": lambda a, id: a.retain(id, lift=True),
    "add_grant": lambda a, id: a.add_grant("rhea", id, "archivist"),
    "request_deletion": lambda a, id: a.request_deletion(["zqdeptid", id], "Mine"),
    "audit": lambda a, id: a.audit(id),
    "examine": lambda a, id: a.examine(id),
    "convert": lambda a, id: a.convert(id, format="txt", to="pdf"),
    "add_collection": lambda a, id: a.add_collection("mine", "Mine", id),
    "export_sheet": lambda a, id: a.export_sheet(a.home.parent / "sheet.csv", id),
}
OF_THE_WHOLE_ARCHIVE = """status metrics log_feed verify_log notify doctor rebuild promote adopt relocate users add_user
remove_user set_role connect_user open_inbox replicate recall recover import_archivematica import_source"""
THAT_NAME_NO_ASSET = """accept reject approve_deletion cancel_deletion revoke_grant edit_sheet submit_file"""
"""The tests of grants have these."""


def test_an_archivist_of_one_department_changes_nothing_elsewhere(archive):
    site, kim = archive.site, Archive(archive.site.home, token=archive.desk.tokens["kim"])
    before, others = (site.stored_files(), site.grants(), site.deletions()), archive.subjects[1:]
    for way, change in CHANGES.items():
        never = attempted(change, kim, "never")
        for one in others:
            said = attempted(change, kim, one.id)
            assert not markers(said, [*one, "zqdeptid"]), (way, said)
            if one.id.startswith("zq") and one.id != "zqwithdrawnid":
                assert re.findall("'message.*?}|message=.*", said.replace(one.id, "never")) == re.findall(
                    "'message.*?}|message=.*", never
                ), way
    assert (site.stored_files(), site.grants(), site.deletions()) == before
    listed = {
        *OF_A_SUBJECT,
        *OF_THE_ARCHIVE,
        *CHANGES,
        "ingest",
        *THAT_READ_NOTHING_STORED,
        *THAT_NAME_NO_ASSET.split(),
    }
    methods = {name: one for name, one in inspect.getmembers(Archive, inspect.isfunction) if not name.startswith("_")}
    assert methods.keys() - listed == set(OF_THE_WHOLE_ARCHIVE.split())
    for name in OF_THE_WHOLE_ARCHIVE.split():
        with pytest.raises(NotAllowed):
            getattr(kim, name)(**placeholders(methods[name]))


def test_counts_are_of_what_is_shown(archive):
    reader = Archive(archive.site.home, token=archive.desk.tokens["rhea"])
    listed, files = reader.list(), reader.files()
    assert listed.total == len(listed) == reader.search(limit=1).total == 11
    assert files.total == sum(one.files for one in listed) == 15
    assert sum(one.size for one in files) == sum(one.bytes for one in listed)
    for one in listed:
        shown = reader.show(one.external_id)
        assert one.files == shown.files == len(shown.contents) == reader.folder(one.external_id).files.total
    assert [(one.external_id, one.assets, one.files) for one in reader.collections()] == [("open", 2, 3)]
    for word in HIDDEN_BYTES:
        assert not reader.search(digest(word)) and not reader.files(sha256=digest(word)) and not reader.search(word)


def test_what_is_closed_is_answered_as_what_never_was(archive):
    reader = Archive(archive.site.home, token=archive.desk.tokens["rhea"])

    def answers(subject, unknown):
        said = (attempted(call, reader, subject) for call in OF_A_SUBJECT.values())
        return [
            re.sub(r"[0-9a-f-]{36}|downloads/[^']*|\d{4}-\d\d-\d\dT[\d:.]+", "", one).replace(unknown, "")
            for one in said
        ]

    for state, one in archive.states.items():
        if one.id.startswith("zq") and state != "withdrawn":
            assert answers(one, one.id) == answers(one._replace(id="never"), "never"), state
    hidden = archive.states["a hidden file"]
    assert answers(hidden, hidden.path) == answers(hidden._replace(path="never.txt"), "never.txt")


COMMANDS = {
    "search": lambda s: (
        [["--collection", s.id]]
        if s
        else [["zq*", "--files", "--all-versions"], *([one, "--limit", 0] for one in QUERIES)]
    ),
    "links": lambda s: [[s.id]] if s else [[]],
    "members": lambda s: [[s.id, s.path], [s.id, s.path, ""]] if s else [],
    "list": lambda s: [] if s else [[]],
    "jobs": lambda s: [] if s else [[one] for one in JOBS_OF_OTHERS],
    "collection list": lambda s: [] if s else [[]],
    "files": lambda s: [[s.id]] if s else [["--csv"]],
    "show": lambda s: (
        [[s.id, "--all", *(["--version", s.version] if s.version else [])], [s.id, "--json"]] if s else []
    ),
    "retrieve": lambda s: [[s.id, "--format", "unpacked"]] if s else [],
}
NO_READS = {"demo", "pack", "ingest", "batch", "review take-back", "worker", "enduro-worker"}
"""`ingest` and `batch` print the results of their methods."""


def every_command(group, above=()):
    for name, command in group.commands.items():
        yield from every_command(command, (*above, name)) if hasattr(command, "commands") else [(*above, name)]


def invoked(archive, name, arguments):
    environment = {"GUMLEAF_HOME": str(archive.site.home), "GUMLEAF_TOKEN": archive.desk.tokens[name]}
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment, input="a new password")


@pytest.mark.parametrize("name", ["res", "dana"])
def test_commands(archive, name):
    seen = []
    for command, variants in COMMANDS.items():
        for arguments in (one for subject in (None, *archive.subjects) for one in variants(subject)):
            ran = invoked(archive, name, [*command.split(), *arguments])
            dips = [Path(line) for line in ran.output.splitlines() if line.startswith("/")]
            seen.append((command, (f"{ran.output} {ran.exception} {as_text(dips)}", arguments)))
    require_only_their_own(name, seen, archive.site)


def test_every_other_command_refuses_all_but_staff(archive):
    more = {"edit": ["x", "--set", "title=x"], "collection move": ["--out"], "show": ["--diff", 1, 2]}
    more["export"] = ["--all"]
    for words in every_command(root := get_command(app)):
        if (command := " ".join(words)) in {*COMMANDS, *NO_READS} - more.keys():
            continue
        found = root.commands[words[0]].commands[words[1]] if words[1:] else root.commands[words[0]]
        values = {"role": "reader", "audience": "readers"}
        needed = [(one, values.get(one.name, "x")) for one in found.params if one.required]
        arguments = [word for one, value in needed for word in (*one.opts[: one.opts[0].startswith("-")], value)]
        ran = invoked(archive, "dana", [*words, *arguments, *more.get(command, [])])
        assert isinstance(ran.exception, NotAllowed), (command, ran.output)


PAGES = """/ /search /collections /files /asset /asset/restrictions /asset/file /asset/preview /asset/download
/asset/member /asset/retrieve /deposit /deposits /deposits/{ingest_id} /deposits/{ingest_id}/receipt /account /jobs
/jobs/{job_id} /jobs/{job_id}/download /jobs/{job_id}/cancel /delivery /session /links.csv
/item/{id} /item/{id}/file /item/{id}/thumbnail /item/{id}/cover.jpg /item/{id}/clip /iiif/{id}/{picture}
/iiif/{id}/{picture}/info.json /iiif/{id}/{picture}/{region}/{size}/{rotation}/{last}"""
OF_STAFF = """/asset/history /asset/differences /asset/edit /asset/manage /asset/explain /reviews /deletions /due
/personal-data /api/v1/personal-data
/grants /report /report.csv /files.csv /log /log.csv /sheet /api/v1/reviews /api/v1/deletions /api/v1/due /api/v1/grants
/api/v1/report /api/v1/assets/{asset_id}/access /api/v1/assets/{asset_id}/if-public /asset/appraise
/asset/appraise/describe /api/v1/assets/{asset_id}/tree"""
API = """/assets /assets/{asset_id} /assets/{asset_id}/files/{path:anypath} /assets/{asset_id}/previews/{path:anypath}
/assets/{asset_id}/retrievals /files /collections /ingests /ingests/{ingest_id} /ingests/{ingest_id}/receipt /jobs
/jobs/{job_id} /jobs/{job_id}/download /jobs/{job_id}/cancel /found-files /assets/{asset_id}/members
/assets/{asset_id}/member /assets/{asset_id}/descriptions/{path:anypath}"""
READS = {("POST" if re.search("retriev|cancel", one) else "GET", one) for one in PAGES.split()}
READS |= {("POST" if re.search("retriev|cancel", one) else "GET", f"/api/v1{one}") for one in API.split()}
NO_READING = """POST /sign-out, POST /account/password, POST /account/token, GET /sign-in, POST /sign-in, GET /setup,
POST /setup, GET /static/{name}, GET /api/v1/openapi.json, POST /deposits, POST /api/v1/ingests, POST /deliveries,
POST /api/v1/deliveries, GET /sign-in/oidc, GET /sign-in/oidc/callback, POST /account/sign-on, POST /view-as/end,
POST /deposits/dismiss, POST /deposits/{ingest_id}/take-back, POST /api/v1/ingests/{ingest_id}/take-back,
POST /jobs/{job_id}/carry-out"""
ROUTES = {(method, route.path): route for router in ROUTERS for route in router.routes for method in route.methods}
ROUTES = {key: route for key, route in ROUTES.items() if "/uploads" not in key[1]}  # They hold only one's own.


_COMPARED = {"old": "v1r1", "new": "v1r1"}


def ways_to_ask(archive, path):
    """The values for a route's parameters."""
    if "{ingest_id}" in path:
        return [{"ingest_id": one} for one in INGESTS]
    if "{job_id}" in path:
        return [{"job_id": one} for one in JOBS_OF_OTHERS]
    if "{id}" in path:
        return [values for one in archive.subjects for values in ways_to_read(one, path)]
    if "asset" in path and not path.endswith("/assets"):
        members = (
            [MEMBER]
            if path.endswith("member")
            else [None, MEMBER]
            if re.search("preview|download|files/", path)
            else [None]
        )
        asked = ({"id": s.id, "asset_id": s.id, "path": s.path, "version": s.version} for s in archive.subjects)
        return [one | _COMPARED | {"member": member} for one in asked for member in members]
    is_a_search = path.endswith(("/search", "/assets", "/found-files"))
    return (
        [{"q": query, "limit": 100} for query in QUERIES] if is_a_search else [{"risk": "unscanned", "system": "atom"}]
    )


def ways_to_read(subject, path):
    """`test_public_matrix.py` asks for the bytes of pictures, which have no marker."""
    picture = {"picture": (name := f"{'0' * 64}-1"), "of": name, "last": "default.jpg", "rotation": "0"}
    named = {"id": address(subject.id), "name": subject.id} | picture
    return [named | {"path": subject.path}, *[named] * path.endswith("{id}")]


def requested(client, method, path, values):
    address = re.sub(r"{(\w+).*?}", lambda found: str(values.get(found[1], "x")), path)
    query = {name: value for name, value in values.items() if value and (name != "path" or method == "GET")}
    body = {"json": {"format": "tar", "version": values.get("version")}} if path.startswith("/api") else {}
    body = body or {"data": {"csrf": client.csrf, "format": "tar"}}
    return client.request(method, address, params=query, follow_redirects=True, **(body if method != "GET" else {}))


@pytest.mark.parametrize("name", ["res", "dana", "kim"])
def test_pages_and_the_api(archive, name):
    client, seen, dips = archive.desk.browser(PEOPLE[name], name), [], 0
    client.headers["Authorization"] = f"Bearer {archive.desk.tokens[name]}"
    for method, path in READS | {("GET", one) for one in OF_STAFF.split() if name == "kim"}:
        for values in ways_to_ask(archive, path):
            answer = requested(client, method, path, values)
            assert answer.status_code < 500, (path, values, answer.text)
            text = f"{answer.headers} {answer.text}"
            if download := re.search(r"(/api/v1)?/jobs/\w+/download", text):
                with (
                    suppress(tarfile.TarError),
                    tarfile.open(fileobj=io.BytesIO(dip := client.get(download[0]).content)),
                ):
                    text, dips = text + str(dip), dips + 1
            seen.append((path, (text, values.values())))
    assert dips >= 18
    require_only_their_own(name, seen, archive.site)


def test_every_other_route_refuses_all_but_staff(archive):
    client = archive.desk.browser("depositor", "dana")
    client.headers["Authorization"] = f"Bearer {archive.desk.tokens['dana']}"
    assert ROUTES.keys() >= READS
    for method, path in ROUTES.keys() - READS - {tuple(one.split()) for one in NO_READING.split(",")}:
        answer = requested(client, method, path, {})
        assert (answer.status_code, "needs the role" in answer.text) == (403, True), (method, path)
