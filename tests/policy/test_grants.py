"""Two departments in one archive."""

from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest

from gumleaf import Archive, NotAllowed
from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError, UnknownAsset, UsageError
from gumleaf.identity import accounts
from gumleaf.model import ids
from gumleaf.operations import Audit, Restrict, Retrieve
from tests.deletion.traces import ask, lose_the_catalogue
from tests.jobs.test_jobs import carried
from tests.support import packages
from tests.support.packages import FILES, native
from tests.support.site import codes

SOON = now().date() + timedelta(days=10)


def person(site, name, *grant, role="guest", **options):
    archive = Archive(site.home, token=site.add_user(name, role).token)
    archive.grant = site.add_grant(name, *grant, **options) if grant else None
    return archive


def ids_of(rows):
    return sorted({one.external_id for one in rows if one.external_id})


@pytest.fixture
def people(site):
    for name in ("music", "law"):
        site.add_collection(name, name.title())
        site.store(native({"a.txt": name.encode(), **FILES}, f"{name}-1"), collection=name)
    return SimpleNamespace(mia=person(site, "mia", "music", "archivist"), leo=person(site, "leo", "law", "archivist"))


def test_an_archivist_works_in_their_collection_and_all_below_it(site, database, people):
    mia = people.mia
    assert mia.add_collection("scores", "Scores", "music").outcome == "added"
    assert mia.ingest(site.package(native(id="new"))).outcome == "stored" and site.show("new").collection == "music"
    assert mia.move("new", "scores").outcome == "moved"
    assert mia.edit("new", fields={"title": "Mine"}).outcome == "metadata_updated"
    assert mia.restrict("new", "An embargo").outcome == "restricted"
    assert mia.retrieve("new", override="A check").outcome == "delivered"
    assert {one.outcome for one in mia.audit("music")} == {"good"}
    assert ids_of(mia.list()) == ["music-1", "new"] and ids_of(mia.log()) == ["music", "music-1", "new", "scores"]
    assert mia.report().figures.holdings.startswith("2 assets") and ids_of(mia.ingests()) == ["music-1", "new"]
    for beyond in (lambda: mia.add_collection("top", "Top"), lambda: mia.move("new", None), mia.audit, mia.status):
        with pytest.raises(NotAllowed):
            beyond()
    with pytest.raises(ContentError, match="This id is taken"):
        mia.add_collection("law", "Mine", "music")
    assert codes(mia.ingest(site.package(native(id="law-1"))).problems) == ["asset-of-another"]


def test_naming_ones_own_asset_opens_no_check_of_all(site, people):
    mia = people.mia
    for check in (partial(mia.audit, all=True), partial(mia.examine, all=True)):
        with pytest.raises(NotAllowed):
            check("music-1")
    with pytest.raises(NotAllowed):
        mia.run(Audit(["music-1"], recalled=True))


def test_reviews_deletions_and_grants_are_each_departments_own(site, people):
    mia, leo, lou = people.mia, people.leo, person(site, "lou", "law", "archivist")
    held = leo.ingest(site.package({"other.txt": b"Other"}), "law-1")
    request = leo.request_deletion("law-1", "An order")
    assert (len(leo.held()), len(lou.deletions()), len(leo.grants())) == (1, 1, 2)
    assert (mia.held(), mia.deletions(), [one.who for one in mia.grants()]) == ([], [], ["mia"])
    for decide in (lambda: mia.accept(held.ingest_id), lambda: mia.revoke_grant(leo.grant.grant_id)):
        with pytest.raises(UnknownAsset):
            decide()
    assert (
        mia.approve_deletion(request.request_id).outcome
        == mia.cancel_deletion(request.request_id).outcome
        == "not_found"
    )
    assert leo.reject(held.ingest_id).outcome == "rejected"
    deleted = lou.approve_deletion(request.request_id)
    assert (
        deleted.outcome == "deleted"
        and "music-1" not in str(deleted)
        and str(site.home / "storage") not in str(deleted)
    )
    assert lou.certificate(request.request_id).decided_by == "lou" and leo.log("law-1")[-1].outcome == "deleted"
    assert (mia.deletions(), ids_of(mia.log())) == ([], ["music", "music-1"])


def test_a_sheet_reaches_only_ones_own_assets(site, people):
    site.set_audience("law", "public")
    assert people.mia.export_sheet(site.folder / "out.csv", query="").assets == 1
    (sheet := site.folder / "in.csv").write_text("id,title\nmusic-1,New\nlaw-1,Letters\nnever,Letters\n")
    assert [one.outcome for one in people.mia.edit_sheet(sheet)] == ["metadata_updated", "rejected", "rejected"]


def test_an_archivist_of_a_part_cannot_take_it_from_under_a_restriction(site, people):
    site.add_collection("box", "Box", "law")
    site.restrict("law", "An embargo")
    site.add_grant("mia", "box", "archivist")
    with pytest.raises(NotAllowed, match="take it out"):
        people.mia.move("box", "music")
    assert people.mia.show("box").collection is None


def test_a_pass_opens_what_was_restricted_when_it_was_given_until_it_ends(site, database, people, monkeypatch):
    site.restrict("law", "A closed box")
    site.restrict("law-1", "Names", path="a.txt", hide=True)
    plain = person(site, "pat", "law", "reader")
    res = person(site, "res", "law", "reader", until=SOON, restricted=True, reason="A thesis")
    site.examine(all=True)
    assert (plain.retrieve("law-1").outcome, ids_of(plain.list()), plain.search("barques")) == (
        "restricted",
        ["law-1"],
        [],
    )
    assert packages.content(res.retrieve("law-1").path) == FILES and ids_of(res.search("barques")) == ["law-1"]
    assert [(one.what, one.on) for one in people.leo.due()] == [("grant", SOON)]
    site.restrict("law-1", "A takedown")
    assert (res.retrieve("law-1").outcome, res.search("barques")) == ("restricted", [])
    assert "older than a restriction" in str(site.explain("law-1", "res", "letter.txt"))
    monkeypatch.setattr("gumleaf.identity.account_file.now", lambda: now() + timedelta(days=11))
    assert (res.retrieve("law-1").outcome, res.list()) == ("not_found", [])


@pytest.mark.parametrize(
    "options", [{"until": SOON}, {"reason": "Why"}, {"until": "2001-01-01", "reason": "Why"}], ids=str
)
def test_a_pass_needs_a_day_to_come_and_a_reason(site, people, options):
    with pytest.raises(UsageError):
        site.add_grant("mia", "law", "reader", restricted=True, **options)


def test_nobody_grants_more_than_they_have(site, people):
    tim = person(site, "tim", "music", "archivist", until=SOON)
    for who, until in (("leo", None), ("tim", SOON)):
        with pytest.raises(UsageError):
            tim.add_grant(who, "music", "archivist", until=until)
    assert tim.add_grant("leo", "music-1", "reader", until=SOON).outcome == "granted"
    with pytest.raises(NotAllowed, match="on music-1"):
        people.leo.restrict("music-1", "Mine")


def test_the_depositors_of_a_collection_do_not_see_each_others(site, people):
    ann, ben = (person(site, name, "music", "depositor") for name in ("ann", "ben"))
    assert ann.ingest(site.package(native(id="anns"))).outcome == "stored"
    assert (ids_of(ann.list()), ben.list(), ids_of(ben.collections())) == (["anns"], [], ["music"])
    assert codes(ben.ingest(site.package(native(id="b")), collection="law").problems) == ["not-found"]
    assert codes(ben.ingest(site.package(packages.update(id="music"))).problems) == ["asset-of-another"]
    site.add_grant("ben", "law", "archivist")
    for options in ({}, {"collection": "music", "audience": "public"}):
        assert codes(ben.ingest(site.package(native(id="b")), **options).problems) == ["not-allowed"]
    assert ben.ingest(site.package(native(id="b")), collection="law", audience="public").outcome == "stored"


def test_what_waits_or_is_ready_ends_with_its_grant(site, people):
    mia = people.mia
    ready = carried(site, mia.submit(order := Retrieve("music-1")))
    made = mia.job_result(ready.job_id)[1]
    waiting = [mia.submit(one) for one in (Restrict("music-1", "Late"), Audit(["music"]))]
    site.add_grant("mia", "law", "archivist")
    site.revoke_grant(mia.grant.grant_id[:8])
    assert [carried(site, job).outcome for job in waiting] == ["failed", "failed"] and not site.show(
        "music-1"
    ).restrictions
    for fetch in (lambda: mia.job_result(ready.job_id), lambda: mia.fetch(order, made)):
        with pytest.raises(UnknownAsset):
            fetch()


def test_grants_outlast_the_catalogue_and_no_backup_revives_one(site, people):
    backup = (site.home / "accounts.json").read_bytes()
    site.revoke_grant(people.leo.grant.grant_id)
    (site.home / "accounts.json").write_bytes(backup)
    assert people.leo.list() == []
    site.add_user("someone", "guest")
    lose_the_catalogue(site)
    site.rebuild()
    assert (ids_of(people.mia.list()), people.leo.list()) == (["music-1"], [])


def test_a_grant_ends_with_its_account_and_with_its_asset(site, people):
    site.remove_user("mia")
    assert Archive(site.home, token=site.add_user("mia", "guest", reuse_name=True).token).list() == []
    res = person(site, "res", "law-1", "reader")
    assert site.approve_deletion(people.leo.request_deletion("law-1", "An order").request_id).outcome == "deleted"
    site.accept(site.send(native(id="law-1")).ingest_id)
    assert res.list() == []


def test_staff_view_as_another_within_their_own_and_change_nothing(site, people):
    site.set_audience("law", "readers")
    site.add_user("rhea", "reader")
    site.add_user("boss", "admin")
    assert [ids_of(one.seen_by("rhea").list()) for one in (site, people.leo, people.mia)] == [["law-1"], ["law-1"], []]
    as_boss = people.mia.seen_by("boss")
    assert (ids_of(as_boss.list()), site.seen_by(None).list()) == (["music-1"], [])
    for call in (
        as_boss.users,
        as_boss.log,
        as_boss.jobs,
        lambda: as_boss.restrict("music-1", "Why"),
        lambda: as_boss.issue_token("boss"),
    ):
        with pytest.raises(NotAllowed, match="viewing"):
            call()
    list(as_boss.open_file("music-1", "a.txt").chunks())
    assert site.log("music-1")[-1].actor == "mia, viewing as boss"
    site.revoke_grant(people.mia.grant.grant_id)
    assert as_boss.list() == []


def test_an_archivist_cannot_get_round_the_logged_override_with_a_pass_of_their_own(site):
    site.store(native())
    ada = Archive(site.home, token=site.add_user("ada", "archivist").token)
    with pytest.raises(UsageError, match="yourself"):
        ada.add_grant("Ada", "asset-1", "reader", until="2999-01-01", restricted=True, reason="Curious")


def test_no_account_is_changed_for_someone_who_is_only_viewed(site, people):
    site.add_user("boss", "admin")
    with pytest.raises(NotAllowed, match="viewing"):
        accounts.set_password(site.repository, people.mia.seen_by("boss").actor, "boss", "A new password")


def test_an_id_that_reads_as_anothers_asset_id_reaches_only_ones_own(site, people):
    mia, twin = people.mia, ids.asset_id("law-1")
    assert mia.ingest(site.package(native(id=twin))).outcome == "stored"
    assert mia.edit(twin, fields={"title": "Mine"}).external_id == twin
    assert site.approve_deletion(mia.request_deletion(twin, "Why").request_id).outcome == "deleted"
    for call in (mia.audit, mia.examine, partial(mia.explain, name=None), partial(mia.edit, fields={"title": "Mine"})):
        with pytest.raises(UnknownAsset):
            call(twin)


def test_a_depositor_brings_no_stored_asset_under_a_grant(site, people):
    site.store(native(id="loose"))
    site.add_grant("mia", "loose", "depositor")
    sent = people.mia.ingest(site.package(packages.update(id="loose", title="New")), collection="music")
    assert "collection-kept" in codes(sent.warnings) and site.show("loose").collection is None


@pytest.fixture
def box(site, people):
    """Mia's, within a collection that she may not know of."""
    site.add_collection("box", "Box", "law")
    site.move("law-1", "box")
    site.add_grant("mia", "box", "archivist")


def test_a_move_out_from_under_an_embargo_or_a_retention_needs_their_archivist(site, people, box):
    mia = people.mia
    mia.add_collection("inner", "Inner", "box")
    for bind, term in ((site.restrict, ["An embargo"]), (site.retain, [SOON, "Tax law"])):
        bind("law", *term)
        with pytest.raises(NotAllowed, match="A collection above it"):
            mia.move("law-1", "music")
        assert [mia.move("law-1", to).outcome for to in ("inner", "box")] == ["moved", "moved"]
        bind("law", lift=True)
    assert mia.move("law-1", "music").outcome == "moved"


def test_a_retention_does_not_name_a_collection_that_the_asker_may_not_know(site, people, box):
    mia = people.mia
    mia.request_deletion("law-1", "Why", file="a.txt")
    site.retain("law", SOON, "A secret")
    said = mia.show("law-1").kept_by[0].summary, mia.deletions()[0].restrictions[0]
    for one in (*said, mia.request_deletion("law-1", "Why").problems[0].message):
        assert "a collection above it" in one and "A secret" not in one
    assert "law until" in people.leo.show("law-1").kept_by[0].summary


def test_a_pass_opens_no_restriction_that_a_move_has_brought(site, database, people):
    site.restrict("music", "A takedown")
    for path in ("letter.txt", "scans"):
        site.restrict("music-1", "Names", path=path)
    site.examine(all=True)
    options = {"until": SOON, "restricted": True, "reason": "A thesis"}
    of_one, of_all = (person(site, f"on-{id}", id, "reader", **options) for id in ("law-1", "law"))
    site.move("law-1", "music")
    site.move("music-1", "law")
    assert (of_one.retrieve("law-1").outcome, of_one.search("barques")) == ("restricted", [])
    assert (of_all.retrieve("music-1", file="letter.txt").outcome, of_all.search("barques")) == ("restricted", [])
    site.add_grant("on-law", "law", "reader", **options)
    assert ids_of(of_all.search("barques")) == ["music-1"]
    assert of_all.retrieve("music-1", file="letter.txt").outcome == "delivered"


def test_a_department_has_the_held_sip_for_its_deleted_asset(site, database, people):
    site.approve_deletion(people.leo.request_deletion("law-1", "Why").request_id)
    sent = site.send(native(id="law-1"))
    assert [[one.ingest_id for one in each.held()] for each in (people.leo, people.mia)] == [[sent.ingest_id], []]
    assert people.leo.ingest_result(sent.ingest_id).outcome == "held"


def test_a_department_is_not_told_where_things_lie_on_the_server(site, people):
    mia = people.mia
    mia.ingest(site.package({"other.txt": b"Other"}), "music-1")
    [audited] = mia.job_result(carried(site, mia.submit(Audit(["music-1"]))).job_id)[1]
    [held] = mia.held()
    assert audited.copies == {"(copy 1)": "good"} and str(site.home) not in repr(held.as_dict())


def test_a_department_ends_only_a_hold_that_a_department_has_set(site, people):
    max_ = person(site, "max", "music", "archivist")
    for id in ("music", "music-1"):
        people.mia.legal_hold(id, "A lawsuit")
    assert site.legal_hold("music", "A lawsuit").outcome == "legal_hold_set"
    assert people.mia.legal_hold("music", "A lawsuit").outcome == "unchanged"
    lose_the_catalogue(site)
    site.rebuild()
    with pytest.raises(NotAllowed, match="whole archive"):
        max_.legal_hold("music", lift=True)
    assert max_.legal_hold("music-1", lift=True).outcome == "lifted"


def test_a_pass_opens_only_what_its_giver_could_lift(site, people, box):
    res, options = person(site, "res"), {"until": SOON, "restricted": True, "reason": "A thesis"}
    for id in ("law", "box"):
        site.restrict(id, "An embargo")
    [warning] = people.mia.add_grant("res", "law-1", "reader", **options).warnings
    assert "A collection above it" in warning.message and res.retrieve("law-1").outcome == "restricted"
    assert not people.leo.add_grant("res", "law-1", "reader", **options).warnings
    assert res.retrieve("law-1").outcome == "delivered"


@pytest.mark.parametrize("id", ["new", "music-1"])
def test_only_the_whole_archive_lets_back_what_was_deleted_from_another_asset(site, people, id):
    mia = people.mia
    for deleted in ("law-1", "music-1"):
        site.approve_deletion(ask(site, deleted))
    sent = mia.ingest(site.package(native({"a.txt": b"law"}, id)))
    assert [one.code for one in sent.problems if one.path] == ["review-needed"] and mia.held() == []
    with pytest.raises(UnknownAsset):
        mia.accept(sent.ingest_id)
    assert "a.txt: These bytes were deleted" in site.held()[0].reasons[-1]
    assert site.accept(sent.ingest_id).outcome == "stored" and site.show(id).collection == "music"


def test_a_department_does_not_read_the_id_of_a_closed_collection_above_it(site, people):
    site.add_collection("zquni", "University", audience="staff")
    site.add_collection("box", "Box", "zquni")
    site.add_grant("mia", "box", "archivist")
    site.move("music", "zquni")
    site.restrict("zquni", "An embargo")
    site.legal_hold("zquni", "A lawsuit")
    person(site, "rhea", "zquni", "reader")

    def read_by(one):
        about = one.show("box"), one.show("music"), one.log(), one.retrieve("music-1", file="a.txt").problems
        return [repr(each) for each in (*about, one.explain("music-1", "rhea"), one.explain("music-1", None))]

    assert all("zquni" in one for one in read_by(site)) and "zquni" not in str(read_by(people.mia))


def test_a_delivery_and_its_check_reject_the_same_rows_and_list_none_of_them(site, people):
    sheet = b"id,collection\nlaw-1,\nb,law\nc,\n"
    folder = packages.write(site.folder / "d", {"law-1/1.txt": b"1", "b/1.txt": b"2", "c/1.txt": b"3", "i.csv": sheet})
    ann = person(site, "ann", "music", "depositor")
    for dry_run in (True, False):
        found = ann.batch(folder, folder / "i.csv", dry_run=dry_run)
        assert [codes(one.problems) for one in found] == [["asset-of-another"], ["not-found"], []]
    assert [one.outcome for one in ann.ingests()] == ["stored"]


def test_an_inbox_is_not_opened_for_a_collection_that_its_owner_may_not_deposit_in(site, people):
    with pytest.raises(UsageError, match="mia may not deposit in law"):
        site.open_inbox("mia", "law")
