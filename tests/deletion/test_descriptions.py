"""A deleted file leaves the METS, Prefect and PostgreSQL, and takes nothing else with it."""

import html

import psycopg

from tests.deletion.test_decisions import delete
from tests.deletion.test_what_stays import forbidding
from tests.deletion.traces import FIRST, NAME, ask, lose_the_catalogue, traces
from tests.released import holdings_2 as given
from tests.released.frozen import thawed
from tests.support import packages, prefect_api, samples
from tests.support.packages import FILES, below, mets, native


def test_a_date_and_a_title_that_read_like_the_files_name_stay(site):
    site.store(native(FILES | {"1901": b"The minutes"}, title="1901"), fields={"date": "1901"})
    delete(site, "1901")
    assert (site.show("asset-1").fields, len(site.search("date:1901"))) == ({"title": ["1901"], "date": ["1901"]}, 1)


def test_its_division_and_its_description_go_though_an_edit_had_removed_the_file(site):
    section = '<dmdSec ID="P"><mdWrap MDTYPE="DC"><xmlData><dc:title>Quinsy</dc:title></xmlData></mdWrap></dmdSec>'
    division = b'<div TYPE="page" LABEL="diagnosis.txt" DMDID="P"><fptr FILEID="F2"/></div>'
    document = mets(FIRST, extra=section).replace(b'<fptr FILEID="F2"/>', division)
    site.store({"mets.xml": document, **below("content", FIRST)})
    site.edit("asset-1", remove=NAME)
    delete(site)
    assert (site.search("quinsy"), traces(site.home, of=[b"Quinsy", b"diagnosis"])) == ([], [])
    assert (site.show("asset-1").title, site.retrieve("asset-1", "checkconsistency").outcome) == (
        "Letters",
        "consistent",
    )


def test_a_rights_statement_goes_with_its_only_file_and_does_not_fall_on_the_asset(site):
    site.store(native(FIRST, extra=forbidding(NAME)))
    delete(site)
    site.edit("asset-1", fields={"title": "Edited"})
    assert (site.show("asset-1").restrictions, site.content()) == ([], FILES)


def test_a_statement_whose_link_the_second_release_has_blanked_restricts_nothing(site):
    site.store(native(extra=forbidding("[deleted]")))
    assert site.content() == FILES


def test_what_another_archive_has_made_from_a_file_is_withdrawn_and_deleted_with_it(site):
    site.store(given.archivematica_aip(samples.picture(size=8)), id="portraits")
    assert_its_copies_go(site)


def test_so_is_what_the_second_release_had_stored_without_the_links(site):
    assert_its_copies_go(thawed(site, 2))


def assert_its_copies_go(site):
    request, copies = ask(site, "portraits", file=given.PORTRAIT), [given.PORTRAIT_COPY, given.PORTRAIT_THUMBNAIL]
    assert {site.retrieve("portraits", file=path, override="A test").outcome for path in copies} == {"withdrawn"}
    assert set(site.deletions()[-1].files) == {given.PORTRAIT, *copies}
    assert site.approve_deletion(request).outcome == "deleted"
    assert [path for path in site.content("portraits") if not path.startswith("METS.")] == [given.UNRESTRICTED]
    assert traces(site.home, of=[b"A likeness"]) == []


def test_a_dip_that_came_back_keeps_no_name_of_a_deleted_copy(site):
    site.store(native(FILES | {"diagnosis.png": samples.picture("PNG")}))
    site.convert(format="image/png", to="tiff")
    site.store(packages.read(site.retrieve("asset-1", to=site.folder / "out").path) | {".DS_Store": b"New"})
    delete(site, "diagnosis.png")
    assert (site.content(), traces(site.home / "storage")) == (FILES, [])


def test_postgresqls_statistics_keep_no_name(site, new_database):
    site.configure(catalogue__url=(url := new_database()))
    for title in ("Quinsy", "Quinsy and ague", "Quinsy again"):
        site.store(native(FIRST | {"more.txt": title.encode()}, title=title))

    def sampled():
        with psycopg.connect(url) as connection:
            return str(connection.execute("SELECT pg_stats::text FROM pg_stats WHERE schemaname = 'public'").fetchall())

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("ANALYZE")
    assert "diagnosis" in sampled()
    delete(site)
    assert "diagnosis" not in sampled()
    delete(site, None)
    assert "quinsy" not in sampled().lower()


def test_prefect_keeps_no_run_and_no_report_that_names_it_even_after_a_rebuild(live, prefect_server):
    live.store(native({"quinsy-notes.jpg": b"Not a picture", "kept.txt": b"Kept"}, "case:7"), "quinsy.zip")
    live.edit("case:7", fields={"title": "Quinsy"})
    other = live.store(native(id="other")).flow_run_id
    lose_the_catalogue(live)
    live.rebuild()

    def said():
        with prefect_api.client(prefect_server.api_url) as client:
            newest = {"flow_runs": "START_TIME_DESC", "artifacts": "CREATED_DESC"}
            return html.unescape(
                "".join(client.post(f"/{what}/filter", json={"sort": by}).text for what, by in newest.items())
            )

    assert "quinsy-notes.jpg" in said()
    assert live.approve_deletion(ask(live, "case:7")).outcome == "deleted"
    assert "quinsy" not in said().lower() and other in said()
