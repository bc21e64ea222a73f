"""What lies in zips and mail is listed, identified, searched, previewed and fetched, and is not stored again."""

import binascii
import gzip
import hashlib
import io
import json
import lzma
import random
import subprocess
import zipfile
from functools import partial

import msgforge
import pytest
from PIL import Image
from sqlalchemy import delete, update
from typer.testing import CliRunner

from gumleaf import NotAllowed, policy
from gumleaf.base.problems import ContentError, UnknownAsset
from gumleaf.catalogue import search, tables, texts
from gumleaf.cli import app
from gumleaf.parsers import mail, pool
from gumleaf.preservation import downloads
from tests.deletion.traces import as_
from tests.support import samples
from tests.support.nesting import mailbox, message, tarred, zipped
from tests.support.packages import native

REPORT = samples.pdf("The cormorant dives", "A second page")
FIRST = message("Oil", "From the quay\nSend oil.", Message_ID="<1@x>", Date="Mon, 3 May 1999 10:00:00 +0200")
REPLY = message(
    "Re: Oil", "Here.", {"report.pdf": REPORT}, Message_ID="<2@x>", In_Reply_To="<1@x>", Date="4 May 1999 09:00 GMT"
)
BOX = mailbox(FIRST, message("Gulls", "Other", Message_ID="<9@x>"), REPLY)
DEEP = "a.zip/b.tar.gz/mail/inbox/3.eml/report.pdf"


def examined(site, files, **settings):
    site.configure(**settings).store(native(files))
    [result] = site.examine("asset-1")
    assert result.outcome != "unchecked", result.problems
    return [warning.message for warning in result.warnings]


def fetched(site, path, member):
    return b"".join(site.open_file("asset-1", path, member=member).chunks())


def nested():
    return zipped({"a.zip": zipped({"b.tar.gz": tarred({"mail/inbox": BOX}, "w:gz")}), "p.png": samples.picture("PNG")})


def test_an_attachment_in_a_mailbox_three_archives_deep_is_found_shown_and_fetched(site):
    site.store(native({"disk.zip": nested()}))
    assert site.members("asset-1", "disk.zip").notes == ["No examination has looked inside this file yet."]
    before = site.stored_files()
    assert not site.examine("asset-1")[0].warnings
    assert site.stored_files() == before
    listed = {one.member: one for one in site.members("asset-1", "disk.zip")}
    box = "a.zip/b.tar.gz/mail/inbox"
    assert list(listed) == ["a.zip", "a.zip/b.tar.gz", box, *(f"{box}/{n}.eml" for n in (1, 2, 3)), DEEP, "p.png"]
    assert (listed[DEEP].mime, listed[DEEP].sha256) == ("application/pdf", hashlib.sha256(REPORT).hexdigest())
    [hit] = hits = site.search_files("cormorant")
    assert (hit.path, hit.member, hit.page, hit.snippet) == ("disk.zip", DEEP, 1, "report.pdf The cormorant dives")
    assert hits.notes == ["The text of 1 file was not searched in full: 1 with members that have no reader."]
    assert [one.member for one in site.search_files("p.png")] == ["p.png"]
    assert fetched(site, "disk.zip", DEEP) == REPORT and fetched(site, "disk.zip", f"{box}/1.eml") == FIRST + b"\n"
    assert b"".join(site.open_file("asset-1", "disk.zip", member=DEEP).chunks(1, 4)) == b"PDF"
    assert Image.open(io.BytesIO(site.preview("asset-1", "disk.zip", member=DEEP, page=2).data)).height == 1600
    assert site.member("asset-1", "disk.zip", DEEP).pages == 2
    assert [one.member for one in site.members("asset-1", "disk.zip", within="")] == ["a.zip", "p.png"]
    assert [one.type for one in site.log("asset-1")].count("retrieval") == 3


def test_mail_reads_as_mail_with_a_thread_across_files(site):
    last = message(
        "Re: Re: Oil", "Thanks", html="<p>Thanks</p>", Message_ID="<3@x>", In_Reply_To="<2@x>", Date="5 May 1999 09:00"
    )
    examined(site, {"inbox.mbox": BOX, "sent.eml": last})
    view = site.member("asset-1", "inbox.mbox", "1.eml")
    assert view.headers == {"From": "Ada <ada@example.org>", "Subject": "Oil", "Date": "1999-05-03 10:00 +0200"}
    assert view.body.strip() == "From the quay\nSend oil." and f"{view.member.dated:%H:%M %Z}" == "08:00 UTC"
    thread = [("inbox.mbox", "1.eml"), ("inbox.mbox", "3.eml"), ("sent.eml", "")]
    assert [(one.path, one.member) for one in view.thread] == thread
    assert (own := site.member("asset-1", "sent.eml", "")).thread == view.thread and own.body.strip() == "Thanks"


def test_outlooks_messages_and_forwarded_ones_give_their_attachments(site):
    note = msgforge.Message(subject="Möwen", text_body="gull", sender=("ada@example.org", "Ada"))
    note.attach_bytes("a.odt", document := samples.odt("tern"))
    forward = (
        b"Subject: Fwd\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: message/rfc822\n\n%b\n--b--\n"
    )
    latin = b'Subject: x\nContent-Type: text/plain; charset=koi8-r; name="n.txt"\n\n' + "чайка".encode("koi8-r")
    assert not examined(site, {"a.msg": note.as_bytes(), "b.eml": forward % REPLY, "c.eml": latin})
    found = [(one.path, one.member) for one in site.search_files("tern OR cormorant OR чайка")]
    assert found == [("a.msg", "a.odt"), ("b.eml", "attachment-1.eml/report.pdf"), ("c.eml", "n.txt")]
    assert [fetched(site, *one) for one in found[:2]] == [document, REPORT]
    assert site.member("asset-1", "a.msg", "").headers["Subject"] == "Möwen"


def test_a_message_that_outlook_has_embedded_is_written_the_same_each_time():
    inner = mail.Message({"Subject": "tern"}, [mail.Part("text/plain", b"skua")], [])
    parts = [mail.Part("text/html", "Möwe".encode(), charset="utf-8"), mail.Part("message/rfc822", inner, "Tern")]
    outer = mail.Message({"From": "Jürgen", "Subject": "a\nb"}, parts, [], ids=("<1@x>", "<2@x>"))
    again = mail.parse(outer.as_bytes())
    assert outer.as_bytes() == outer.as_bytes() and again.headers == {"From": "Jürgen", "Subject": "a b"}
    assert (again.parts[0], again.parts[1].name, again.ids) == (parts[0], "Tern.eml", outer.ids)
    assert mail.parse(again.parts[1].content).parts[0].content == b"skua"


def test_7z_single_compressed_files_and_large_members(site, tmp_path):
    (tmp_path / "long.txt").write_bytes(long := b"gull " * 200_000 + b"petrel")
    subprocess.run(["7zz", "a", "a.7z", "long.txt"], cwd=tmp_path, check=True, capture_output=True)
    files = {
        "a.7z": (tmp_path / "a.7z").read_bytes(),
        "in.mbox.gz": gzip.compress(BOX),
        "t.xz": lzma.compress(b"auk\n"),
    }
    assert not examined(site, files)
    found = [(one.path, one.member) for one in site.search_files("petrel OR cormorant OR auk")]
    assert found == [("a.7z", "long.txt"), ("in.mbox.gz", "content.mbox/3.eml/report.pdf"), ("t.xz", "content")]
    assert [fetched(site, *one) for one in found] == [long, REPORT, b"auk\n"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_every_member_has_a_path_of_its_own(site):
    inner = zipped({"n.txt": b"inner"})
    examined(
        site, {"z.zip": zipped([("a.zip/n.txt", b"one"), ("a.zip", inner), ("a.zip/n.txt", b"two"), ("../x\n", b"up")])}
    )
    found = {one.member: fetched(site, "z.zip", one.member) for one in site.members("asset-1", "z.zip")}
    expected = {"a.zip/n.txt": b"one", "a.zip": inner, "a.zip/n (2).txt": b"inner", "a.zip/n (3).txt": b"two"}
    assert found == expected | {"../x\\n": b"up"}


def test_a_bad_member_costs_only_itself_and_each_examination_says_so(site):
    rotten = zipped({"bad.txt": b"rotten bytes", "good.txt": b"gull"}, zipfile.ZIP_STORED).replace(b"rotten", b"ROTTEN")
    warnings = examined(site, {"z.zip": zipped({"r.zip": rotten, "cut.pdf": b"%PDF-1.4\n"})})
    assert warnings[0].startswith(
        "Some of its text is not in the index: 1 member: it is damaged; 1 member: it cannot be"
    )
    assert [one.message for one in site.examine("asset-1")[0].warnings] == warnings
    assert [one.member for one in site.search_files("gull")] == ["r.zip/good.txt"]
    with pytest.raises(ContentError, match="no bytes to give: it is damaged"):
        fetched(site, "z.zip", "r.zip/bad.txt")
    with pytest.raises(UnknownAsset, match="It has no member never"):
        fetched(site, "z.zip", "never")


@pytest.mark.parametrize(
    ("settings", "cause", "listed"),
    [
        ({"examine__max_depth": 2}, "1 member: it lies deeper than examine.max_depth", 3),
        ({"limits__max_files": 5}, "1 member: it has more members than limits.max_files", 5),
    ],
)
def test_the_limits_on_depth_and_number_hold(site, settings, cause, listed):
    assert [cause in one for one in examined(site, {"disk.zip": nested()}, **settings)] == [True]
    assert len(site.members("asset-1", "disk.zip")) == listed and not site.search("cormorant")


def test_a_zip_with_a_password_is_listed_and_its_open_members_are_read(site, tmp_path):
    for name, options in (("locked.txt", ["-psecret"]), ("open.txt", [])):
        (tmp_path / name).write_text("gull")
        subprocess.run(["7zz", "a", *options, "a.zip", name], cwd=tmp_path, check=True, capture_output=True)
    assert "1 member: it needs a password" in examined(site, {"a.zip": (tmp_path / "a.zip").read_bytes()})[0]
    assert [(one.member, one.size) for one in site.members("asset-1", "a.zip")] == [("locked.txt", 4), ("open.txt", 4)]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_member_of_a_large_file_costs_only_its_own_stretch(site, monkeypatch, pack):
    examined(site, {"large": pack({"noise": random.Random(1).randbytes(3_000_000), "a.txt": b"gull " * 100})})
    given = []

    def run(job, allowance, holder, *arguments, run=pool.run):
        given.append(holder.stat().st_size)
        return run(job, allowance, holder, *arguments)

    monkeypatch.setattr(pool, "run", run)
    assert fetched(site, "large", "a.txt") == b"gull " * 100 and sum(given) <= 500


def test_a_name_is_found_wherever_a_donors_files_keep_it(site):
    uuencoded = b"begin 644 a b.txt\n%b`\nend\n" % binascii.b2a_uu(b"Broham was here")
    with zipfile.ZipFile(commented := io.BytesIO(), "w") as archive:
        archive.writestr("a", b"")
        archive.comment = b"For Broham"
    files = {f"notes.{ending}": f"Broham wrote this {ending}".encode() for ending in ("log", "sql", "py", "bak", "dat")}
    files |= {
        "uu.eml": b"From: x@example.org\n\nSee this.\n" + uuencoded,
        "reply.eml": message("x", Reply_To="Broham <b@x.org>"),
    }
    files |= {"link.eml": message("x", html='<a href="mailto:broham@example.org?subject=x">Write</a>')}
    files |= {"comment.zip": commented.getvalue(), "folder.zip": zipped({"Broham/": b""})}
    assert not examined(site, files)
    assert {one.path for one in site.search_files("text:broham")} == files.keys()
    assert fetched(site, "uu.eml", "a b.txt") == b"Broham was here"
    assert site.preview("asset-1", "notes.log").data.startswith(b"Broham")


def test_what_is_cut_short_is_warned_of(site):
    files = {"a.zip": zipped({"a.txt": b"gull" * 99})[:-30], "b.eml": b"From: x@example.org\n\nbegin 644 a\nM86)C\n"}
    assert [one.rpartition(": ")[2] for one in examined(site, files)] == [
        "it is cut short",
        "a uuencoded attachment is broken",
    ]
    assert site.search("gull").notes == [
        "The text of 2 files was not searched in full: 2 locked, damaged or past a limit."
    ]


def test_staff_take_one_member_out_of_a_restricted_file_with_a_reason_that_is_logged_once(site):
    examined(site, {"disk.zip": nested()})
    site.set_audience("asset-1", "readers")
    site.restrict("asset-1", "Embargo")
    assert b"".join(site.open_file("asset-1", "disk.zip", member=DEEP, override="To check").chunks()) == REPORT
    assert [one.type for one in site.log("asset-1")].count("override") == 1
    with pytest.raises(ContentError):
        fetched(site, "disk.zip", DEEP)
    with pytest.raises(NotAllowed):
        site.as_a_reader().open_file("asset-1", "disk.zip", member=DEEP, override="Mine")


def test_a_bomb_is_given_up_at_its_limit_across_all_its_levels(site):
    zeros = zipped({"zeros": bytes(1_500_000)})
    [warning] = examined(site, {"bomb.zip": zipped({f"{n}.zip": zeros for n in range(5)})}, examine__max_expansion=4)
    assert "3 members: it unpacks to more than examine.max_expansion" in warning
    assert sum(one.size for one in site.members("asset-1", "bomb.zip")) < 4_000_000


def test_the_text_of_packed_documents_counts_towards_the_limit(site):
    documents = zipped({f"{n}.odt": samples.odt(f"tern{n} " + "gull " * 80_000) for n in range(5)})
    [warning] = examined(site, {"bomb.zip": documents}, examine__max_expansion=1)
    assert "3 members: it unpacks to more than examine.max_expansion" in warning
    assert [one.member for one in site.search_files("gull")] == ["0.odt", "1.odt"]


def test_what_an_earlier_release_indexed_has_not_been_looked_into(site):
    examined(site, {"inbox.mbox": BOX})
    with site.repository.catalogue.writing() as connection:  # As an upgrade or an interruption leaves it.
        connection.execute(delete(tables.members))
        connection.execute(update(tables.read_texts).values(**texts.Reading()._asdict()))
    assert site.members("asset-1", "inbox.mbox").notes == ["No examination has looked inside this file yet."]
    assert site.personal_data().notes == ["The text of 1 file was not searched in full: 1 not yet examined."]


def test_half_a_character_or_a_nul_in_a_message_spoils_nothing(site, database):
    odd = b"From: =?utf-7?q?+2AA-?=\nSubject: a\0b\nContent-Type: text/plain; charset=utf-7\n\ngull +2AA- \0"
    examined(site, {"a.eml": odd, "z.zip": zipped({"a.eml": odd})})
    for view in (site.member("asset-1", "a.eml", ""), site.member("asset-1", "z.zip", "a.eml")):
        assert b"gull" in json.dumps([view.headers, view.body], ensure_ascii=False).encode()
    assert b"gull" in site.preview("asset-1", "z.zip", member="a.eml").data


def test_the_public_does_not_search_the_logs_of_a_packed_package(site):
    packed = {"aip/data/logs/a.txt": b"tern", "./metadata/b.txt": b"tern", "aip/data/objects/c.txt": b"gull"}
    examined(site, {"aip.tar": tarred(packed), "cover.txt": b"Cover"})
    site.set_audience("asset-1", "public")
    with site.repository.catalogue.reading() as connection:
        found = partial(search.search, connection, policy.visible(policy.Principal()), filters=search.Filters())
        assert found("gull") and not found("tern")


def test_a_parser_that_ran_out_of_time_gets_another_try(site, monkeypatch):
    def stopped(job, *arguments, run=pool.run, **options):
        if job.__name__ == "extract":
            raise pool.ParserStopped("it took too long")
        return run(job, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(pool, "run", stopped)
        assert "1 member: it took too long" in examined(site, {"z.zip": zipped({"a.txt": b"gull"})})[0]
    assert not site.examine("asset-1")[0].warnings and site.search("gull")
    assert len(site.members("asset-1", "z.zip")) == 1


def test_a_member_is_never_given_from_a_cache_that_has_rotted(site):
    examined(site, {"disk.zip": nested()})
    fetched(site, "disk.zip", DEEP)
    cache = downloads.previews_of(site.repository, site.show("asset-1").asset_id)
    for cached in cache.glob("*-member-*"):
        cached.write_bytes(b"rot")
    assert fetched(site, "disk.zip", DEEP) == REPORT


def test_members_go_with_their_file(site):
    examined(site, {"disk.zip": nested(), "cover.txt": b"gull"})
    fetched(site, "disk.zip", DEEP)
    with as_(site, "requester"):
        request = site.request_deletion("asset-1", "A court order", file="disk.zip")
    for ask in (lambda: fetched(site, "disk.zip", DEEP), lambda: site.members("asset-1", "disk.zip")):
        with pytest.raises(ContentError):
            ask()
    assert site.personal_data().notes == ["The text of 1 file was not searched in full: 1 withdrawn."]
    assert site.approve_deletion(request.request_id).outcome == "deleted"
    left = b"".join(one.read_bytes() for one in site.home.rglob("*") if one.is_file())
    assert not [word for word in (b"cormorant", b"report.pdf", b"ada@example", b"Re: Oil") if word in left]


def test_the_command_lists_reads_and_takes_out(site, tmp_path):
    examined(site, {"inbox.mbox": BOX})

    def run(*arguments):
        return CliRunner().invoke(
            app, ["members", "asset-1", "inbox.mbox", *arguments], env={"GUMLEAF_HOME": str(site.home)}
        )

    assert [json.loads(line)["subject"] for line in run("--json").stdout.splitlines()] == [
        "Oil",
        "Gulls",
        "Re: Oil",
        None,
    ]
    assert all(said in run("3.eml").output for said in ("Subject: Re: Oil", "Here.", "Its thread"))
    assert run("3.eml/report.pdf", "--to", str(tmp_path / "out")).exit_code == 0
    assert (tmp_path / "out/report.pdf").read_bytes() == REPORT
    assert "is there already" in str(run("3.eml/report.pdf", "--to", str(tmp_path / "out")).exception)
