"""Deliveries, sheets and conversions at the desk, each with its dry run."""

import io
import os

from PIL import Image

from tests.support import packages
from tests.web.tabs import presses, sees, signed_in


def downloaded(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("link", name=name).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_staff_need_no_shell(desk, page):
    site, picture = desk.site, io.BytesIO()
    Image.new("L", (2, 2)).save(picture, "PNG")
    sheet = b"id,title\na,Ferry log\nb,Letters\n"
    folder = packages.write(
        site.folder / "delivery", {"a/1.png": picture.getvalue(), "b/1.txt": b"1", "items.csv": sheet}
    )
    with page() as tab:
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/delivery")
        for width in (1200, 1160, 900):
            tab.set_viewport_size({"width": width, "height": 1000})
            assert len({one.bounding_box()["y"] for one in tab.locator("header nav a").all()}) == 1, width
        tab.locator("[webkitdirectory]").set_input_files(folder)
        tab.locator("[data-drop=sheet] input").set_input_files(folder / "items.csv")
        presses(tab, "Check it first")
        sees(tab, "only a check")
        assert site.list() == []
        presses(tab, "Now do it")
        sees(tab, "2 stored")
        assert "1.png" in downloaded(tab, "Receipt") and os.listdir(site.home / "claimed") == []

        tab.goto(f"{desk.url}/sheet")
        tab.locator("[name=format]").select_option("csv")
        presses(tab, "Make the sheet")
        (changed := site.folder / "changed.csv").write_text(
            downloaded(tab, "Save the sheet").replace("Letters", "Papers")
        )
        tab.goto(f"{desk.url}/sheet")
        tab.locator("[data-drop=sheet] input").set_input_files(changed)
        presses(tab, "Check it first")
        sees(tab, "· title")
        assert site.show("b").title == "Letters"
        presses(tab, "Now do it")
        sees(tab, "Updated.")

        tab.goto(f"{desk.url}/asset/manage?id=a")
        tab.get_by_label("Files of the format").fill("png")
        presses(tab, "Check it first")
        sees(tab, "only a check")
        presses(tab, "Now do it")
        sees(tab, "New version.")
    assert (site.show("b").title, sorted(site.content("a"))) == ("Papers", ["1.png", "1.png.tif"])


def test_the_api_takes_a_delivery_as_a_zip(desk):
    api, data = desk.api("depositor"), desk.site.package({"a/1.txt": b"1", "../b/1.txt": b"2"}, "d.zip").read_bytes()

    def delivered(data):
        begun = api.post("/uploads", headers={"Upload-Length": str(len(data)), "Upload-Metadata": "filename ZC56aXA="})
        api.patch(desk.url + begun.headers["Location"], content=data, headers={"Upload-Offset": "0"})
        return api.post("/deliveries", json={"upload": begun.json()["upload_id"]})

    assert delivered(data).json()["problems"][0]["code"] == "unsafe-path"
    answer = delivered(desk.site.package({"a/1.txt": b"1", "b/1.txt": b"2"}, "d.zip").read_bytes())
    assert [one["outcome"] for one in answer.json()["items"]] == ["stored", "stored"]
    assert "Receipt" in api.get(desk.url + answer.headers["Content-Location"]).text


def test_a_corrected_sheet_takes_the_place_of_the_one_in_the_zip(site):
    delivery = site.package({"a/1.txt": b"1", "items.csv": b"id,title\na,Wrong\n"}, "delivery.zip")
    (sheet := site.folder / "items.csv").write_text("id,title\na,Right\n")
    assert ([one.outcome for one in site.batch(delivery, sheet)], site.show("a").title) == (["stored"], "Right")
