import csv
import io

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from tests.support.packages import FILES, native
from tests.support.servers import ROOT

MARKUP = '=HYPERLINK("x") <script>document.title="ran"</script><img src=x> & <b>bold</b>'


def test_a_title_full_of_markup_is_text_in_the_report_and_the_csv(site, page, tmp_path):
    site.store(native(id="@id", title=MARKUP))
    site.store(native({"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>", "empty": b""}, "page"))
    site.send(FILES)
    site.audit("page")
    report = site.report()
    rows = list(csv.DictReader(io.StringIO(report.save(tmp_path / "report.csv").read_text("utf-8-sig"))))
    assert ("'@id", f"'{MARKUP}") in [(row["label"], row["title"]) for row in rows if row["section"] == "unscanned"]
    with page() as browser:
        requests = []
        browser.on("request", lambda request: requests.append(request.url))
        browser.goto(report.save(tmp_path / "report.html").as_uri())
        browser.screenshot(path=tmp_path / "report.png", full_page=True)
        assert browser.get_by_role("cell", name=MARKUP).count() == 1
        assert (browser.title(), browser.locator("img, script, b").count(), len(requests)) == ("Archive report", 0, 1)
        assert all(
            browser.locator(f"#{key} rect").count()
            for key in ("growth", "formats", "audits", "unscanned", "rejections")
        )


def test_results_are_tables_and_dataframes(site):
    result = site.store(native(title=MARKUP), "<i>.zip")
    for shown in (result, site.list(), site.search("bold"), site.show("asset-1"), site.status(), site.audit()):
        assert "<table>" in shown._repr_html_()
        assert not any(tag in shown._repr_html_() for tag in ("<script", "<img", "<b>bold", "<i>.zip"))
    frame = site.list().to_dataframe()
    assert (list(frame["title"]), frame["bytes"].sum(), str(frame["updated"].dt.tz)) == ([MARKUP], 64, "UTC")


def test_the_tour_runs_in_a_real_kernel_and_shows_tidily(page, tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    progress = []

    class Watching(NotebookClient):
        def process_message(self, message, *arguments):
            progress.append("<progress" in str(message["content"].get("data")))
            return super().process_message(message, *arguments)

    Watching(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    assert any(progress)
    assert [
        output for cell in notebook.cells for output in cell.get("outputs", ()) if output.output_type == "stream"
    ] == []
    (tmp_path / "tour.html").write_text(HTMLExporter().from_notebook_node(notebook)[0])
    with page() as browser:
        browser.goto((tmp_path / "tour.html").as_uri())
        browser.screenshot(path=tmp_path / "tour.png", full_page=True)
        assert browser.get_by_role("cell", name="Müller <b>& family</b>, $5 to $9").count() >= 3
        assert browser.locator("td b, progress").count() == 0
