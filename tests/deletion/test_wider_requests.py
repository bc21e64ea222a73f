"""One request for a folder, for many assets, or for a field's earlier values, and its certificate."""

import hashlib
import shutil
from threading import Event, Thread, current_thread

import pytest

from gumleaf.aip.earlier_values import holds_any
from gumleaf.base.problems import UsageError
from gumleaf.catalogue import forgetting
from gumleaf.curation import deleting
from gumleaf.preservation import recovery
from tests.deletion.traces import as_, ask, lose_the_catalogue, traces
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, bag, native, update

FOLDER = {"zqfolder/zqone.txt": b"zqtext 1", "zqfolder/deep/zqtwo.txt": b"zqtext 2", "zqfolder/zqempty.txt": b""}
NEIGHBOUR = {"zq-not.txt": b"Stays", "other/empty.txt": b""}
WORDS = (b"zqfolder", b"zqone", b"zqtwo", b"zqtext", b"zqempty", b"zqhollow")


def test_a_folder_goes_from_every_version_with_its_names(site):
    site.store(FILES | NEIGHBOUR | FOLDER | {"zqfolder/zqhollow": None}, "sip.tar", id="asset-1")
    site.restrict("asset-1", "Names", path="zqfolder")
    site.edit("asset-1", remove="zqfolder/deep")
    request = ask(site, file="zqfolder")
    assert (site.deletions()[0].scope, site.deletions()[0].files) == ("folder", sorted(FOLDER))
    assert not site.search("zqone")
    assert site.approve_deletion(request).outcome == "deleted"
    assert site.content() == site.content(version=1) == FILES | NEIGHBOUR
    assert (
        traces(site.home, of=WORDS) == [] and site.retrieve("asset-1", file="zqfolder/zqone.txt").outcome == "deleted"
    )
    assert hashlib.sha256(b"zqtext 2").hexdigest() in "".join(site.certificate(request[:8]).html())
    assert_valid_ocfl(site.home / "storage")


def three(site):
    for id in "abc":
        site.store(native({"1.txt": f"zqtext {id}".encode()}, id))
    return site


def test_many_assets_are_asked_for_all_or_none(site, database):
    three(site).legal_hold("c", "A lawsuit")
    for ids, outcome in ((["a", "never"], "not_found"), (["a", "b", "c"], "refused")):
        assert site.request_deletion(ids, "Why").outcome == outcome and len(site.list()) == 3
    request = ask(site, ["a", "b", "a"])
    assert [(one.request_id, one.external_ids) for one in site.deletions()] == [(request, ["a", "b"])]
    assert site.cancel_deletion(request[:8]).outcome == "cancelled" and len(site.list()) == 3


def test_none_of_many_is_erased_if_one_cannot_be(site):
    request = ask(three(site), list("abc"))
    site.legal_hold("c", "A lawsuit")
    refused = site.approve_deletion(request)
    assert refused.problems[0].message.startswith("c: The legal hold")
    site.cancel_deletion(request)
    assert site.content("a") == {"1.txt": b"zqtext a"}


def test_an_approval_of_many_goes_on_after_a_kill_and_a_lost_catalogue(site, monkeypatch):
    request, approved = ask(three(site), list("abc")), deleting._approved

    def die_at_the_second(repository, actor, part, *rest, **how):
        if part.external_id == "b":
            raise Killed
        return approved(repository, actor, part, *rest, **how)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(deleting, "_approved", die_at_the_second)
        site.approve_deletion(request)
    with pytest.raises(UsageError, match="finished"):
        site.certificate(request)
    lose_the_catalogue(site)
    site.rebuild()
    assert site.approve_deletion(request).outcome == "deleted" and traces(site.home, of=WORDS) == []
    assert [(one.external_id, bool(one.finished)) for one in site.certificate(request).assets] == [
        (id, True) for id in "abc"
    ]


SIPS = {
    "a METS": lambda: {"members": native(title="Zqwrong Name")},
    "a folder": lambda: {"members": FILES, "id": "asset-1", "title": "Zqwrong Name"},
    "a bag": lambda: {"members": bag(info="External-Identifier: asset-1\nTitle: Zqwrong\n  Name\n")},
    "fields over a METS": lambda: {"members": native(title="Zqwrong Name"), "title": "Zqwrong too"},
}


@pytest.mark.parametrize("kind", SIPS)
def test_the_earlier_values_of_a_field_go_and_all_else_stays(site, kind):
    site.store(**SIPS[kind](), fields={"creator": "Keeper"})
    assert "no earlier values" in site.request_deletion("asset-1", "Why", field="creator").problems[0].message
    site.edit("asset-1", add=site.package({"more.txt": b"More"}, "more") / "more.txt")
    site.restrict("asset-1", "An embargo", path="more.txt")
    site.edit("asset-1", fields={"title": "Right name"})
    shutil.copytree(site.home / "storage", backup := site.folder / "backup")
    request = ask(site, field=" DC.Title ")
    assert "Zqwrong" in site.deletions()[0].values[0] and site.show("asset-1").title == "Right name"
    assert site.approve_deletion(request).outcome == "deleted"
    assert traces(site.home, of=[b"Zqwrong", b"zqwrong"]) == []
    assert (site.fields_of("asset-1", "v1r1")["creator"], site.show("asset-1").title) == (["Keeper"], "Right name")
    assert (site.content(version=1), site.retrieve("asset-1").outcome) == (FILES, "restricted")
    shutil.copytree(backup, site.home / "storage", dirs_exist_ok=True)
    assert {one.outcome for one in site.audit(all=True)} <= {"good", "repaired"}
    assert traces(site.home, of=[b"Zqwrong"]) == []
    assert_valid_ocfl(site.home / "storage")


def test_a_value_that_came_with_an_update_goes_too(site):
    site.store(native())
    site.store(update(title="Zqwrong"), fields={"creator": "Keeper"})
    assert site.stored_files("attachments.zip")
    site.edit("asset-1", fields={"title": "Letters"})
    with as_(site, "requester"):
        request = site.request_deletion("asset-1", "Why", field="title")
    assert (request.values, site.approve_deletion(request.request_id).outcome) == (["Zqwrong"], "deleted")
    assert not site.stored_files("attachments.zip") and traces(site.home, of=[b"Zqwrong"]) == []
    assert site.fields_of("asset-1", "v1r1")["title"] == ["Letters"] and site.audit("asset-1")[0].outcome == "good"


@pytest.mark.parametrize("size", [1, 3, 100])
def test_a_value_is_found_only_as_whole_words_however_it_is_wrapped(size):
    def holds(text, value):
        data = text.encode()
        return holds_any((data[at : at + size] for at in range(0, len(data), size)), [value])

    assert holds("en", "en") and holds("To: Ann\r\n      Lee.", "Ann Lee") and holds("由王明写", "王明")
    assert not any(holds(text, "en") for text in ("Identifier", "an entry", "it is open"))


def test_only_descriptions_that_came_with_the_value_go_and_the_approver_sees_their_names(site):
    site.store(bag(info="External-Identifier: asset-1\nTitle: Zqwrong\nContact-Name: Jan en Piet\n"))
    for language in ("en", "de"):
        site.edit("asset-1", fields={"language": language, "title": "Right"})
    language, title = (site.request_deletion("asset-1", "Why", field=name) for name in ("language", "title"))
    assert (language.values, language.files) == (["en"], []) and "bag-info.txt" in str(title.files)


@pytest.mark.parametrize("is_rejected_first", [False, True])
def test_the_ticket_of_a_held_sip_keeps_nothing_that_is_deleted(site, is_rejected_first):
    site.store(native({"zqname.txt": b"zq1", **FILES}, title="Zqwrong"))
    held = site.send({"other.txt": b"Other"}, id="asset-1", title="Other")
    assert "Zqwrong" in str(site.held()[0].fields)
    if is_rejected_first:
        site.reject(held.ingest_id)
    site.edit("asset-1", fields={"title": "Right"})
    for about in ({"field": "title"}, {"file": "zqname.txt"}):
        assert site.approve_deletion(ask(site, **about)).outcome == "deleted"
    assert traces(site.home, of=[b"Zqwrong", b"zqname"]) == []


def test_what_is_forgotten_while_another_process_rewrites_the_catalogue_is_erased_too(site, monkeypatch):
    """Recovery takes over the first part, and the last is forgotten just after recovery's rewrite."""
    for id in "ab":
        site.store(native({"1.txt": b"Text " + id.encode()}, id, f"Petrels{id}"))
    request, repository, rewritten, forgotten = ask(site, list("ab")), site.repository, Event(), Event()
    other = Thread(target=recovery.recover, args=(repository,))
    approved, rewrite, erase = deleting._approved, forgetting._rewrite, forgetting.erase_free_space

    def after_the_other(repository, actor, part, *rest, **how):
        if part.external_id == "b":
            other.start()
            assert rewritten.wait(60)
        return approved(repository, actor, part, *rest, **how)

    def slowly(catalogue):
        rewrite(catalogue)
        rewritten.set()
        assert forgotten.wait(60)

    def once_it_has_ended(catalogue):
        if current_thread() is not other:
            forgotten.set()
            other.join()
        erase(catalogue)

    monkeypatch.setattr(deleting, "_approved", after_the_other)
    monkeypatch.setattr(forgetting, "_rewrite", slowly)
    monkeypatch.setattr(forgetting, "erase_free_space", once_it_has_ended)
    assert site.approve_deletion(request).outcome == "deleted"
    assert not traces(site.home, of=(b"etrels",))


def test_each_of_many_that_a_restore_has_brought_back_is_logged_as_erased_again(site, tmp_path):
    shutil.copytree(three(site).home / "storage", tmp_path / "backup")
    assert site.approve_deletion(request := ask(site, list("abc"))).outcome == "deleted"
    shutil.copytree(tmp_path / "backup", site.home / "storage", dirs_exist_ok=True)
    assert (site.approve_deletion(request).outcome, site.stored_files("aip.tar")) == ("deleted", [])
    assert sorted(one.external_id for one in site.log() if one.outcome == "repeated") == list("abc")
