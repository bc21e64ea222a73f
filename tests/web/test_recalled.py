"""A file that only the cold copy has, at the desk and through the API."""

from datetime import timedelta

from gumleaf.base.clock import now
from gumleaf.jobs import waking
from tests.preservation.test_recall import FILM, frozen, ruin, tape
from tests.support.servers import wait_for
from tests.web.desks import posted, text_of

__all__ = ["tape"]


def test_a_reader_is_offered_a_recall_and_is_told_when_it_has_come(desk, tape, monkeypatch):
    ruin(frozen(desk.site))
    reader, api, file = desk.browser("reader"), desk.api("reader"), "id=asset-1&path=film.bin"
    offered, refused = reader.get(f"/asset/download?{file}"), api.get("/assets/asset-1/files/film.bin")
    assert "Recall it" in offered.text and "A retrieval recalls it" in refused.text and tape.asked == []
    waiting, accepted = posted(reader, f"/asset/retrieve?{file}"), api.post("/assets/asset-1/retrievals", json={})
    assert (accepted.status_code, accepted.json()["outcome"]) == (202, "waiting")
    wait_for(lambda: "cold storage" in reader.get(waiting.url).text, "the job")
    assert "on their way" in text_of(reader.get("/")) and "on their way" not in desk.browser("admin").get("/").text
    tape.finish()
    monkeypatch.setattr("gumleaf.catalogue.recalls.now", lambda: now() + timedelta(hours=1))
    waking.wake(desk.site.repository)
    wait_for(lambda: text_of(reader.get("/")).count("it is ready") == 2, "the jobs", pause=0.3)
    assert reader.get(f"{waiting.url}/download").content == FILM["film.bin"]
    assert (
        tape.url
        not in offered.text
        + refused.text
        + reader.get(waiting.url).text
        + api.get(accepted.headers["location"].removeprefix("/api/v1")).text
    )


def test_the_page_of_a_cold_text_offers_a_recall_in_place_of_the_preview(desk, tape):
    ruin(frozen(desk.site, {"log.txt": b"High tide\n" * 30_000}))
    page = desk.browser("reader").get("/asset/file?id=asset-1&path=log.txt")
    assert (page.status_code, "Recall it" in page.text, "SHA-256" in page.text, tape.asked) == (200, True, True, [])
