"""A checksum file in the inbox is compared with its package, whichever comes first."""

import hashlib
import json
import os
import time

import pytest

from gumleaf.ingest.inbox import sidecars
from tests.support.inbox import sweep
from tests.support.packages import FILES, native

WRONG = "0" * 32


@pytest.fixture(autouse=True)
def ready(site):
    site.configure(inbox__settle_seconds=0)


def put(site, name, data):
    time.sleep(0.012)  # For the kernel's clock to tell arrivals apart.
    (site.home / "inbox" / name).write_bytes(data.encode() if isinstance(data, str) else data)


def zipped(site, files=FILES, id="a"):
    return site.package(native(files, id=id)).read_bytes()


def md5(data):
    return hashlib.md5(data).hexdigest()


def left(site):
    return [name for folder in ("inbox", "claimed", "held") for name in os.listdir(site.home / folder)]


def quarantined(site):
    reports = (json.loads(path.read_text()) for path in site.home.glob("quarantine/*/report.json"))
    return {report["sip"]: report["problems"][0]["code"] for report in reports}


def later_checks(site, id="a"):
    return [one.outcome for one in site.show(id).events if "checksum file" in one.detail]


def deliver(site, order, package, name, text):
    arrivals = [(name, text), ("a.zip", package)]
    for one in reversed(arrivals) if order == "after" else arrivals:
        put(site, *one)
        if order != "with":
            sweep(site)
    sweep(site)


@pytest.mark.parametrize(
    ("order", "name", "form"),
    [
        ("before", "a.zip.md5", "{md5}  a.zip\n"),
        ("with", "a.md5", "{md5}\r\n"),
        ("after", "a.zip.sha512", "SHA512 (/out/upload.zip) = {sha512}\n"),
        ("after", "SHA1SUMS", "{sha1} *a.zip\n"),
        ("before", "a.zip.sha384", "{sha384}"),
    ],
)
def test_a_right_sidecar_is_verified_and_leaves_the_inbox(site, order, name, form):
    package = zipped(site)
    digests = {one: hashlib.new(one, package).hexdigest() for one in ("md5", "sha1", "sha384", "sha512")}
    deliver(site, order, package, name, form.format(**digests))
    assert ([one.external_id for one in site.list()], later_checks(site)) == (["a"], ["success"])
    assert not left(site) and not quarantined(site)


@pytest.mark.parametrize("order", ["before", "with"])
def test_a_wrong_sidecar_keeps_its_package_out(site, order):
    deliver(site, order, zipped(site), "a.zip.md5", f"{WRONG}  a.zip\n")
    assert quarantined(site) == {"a.zip": "checksum-mismatch", "a.zip.md5": "checksum-mismatch"}
    assert not site.list() and not left(site)


def test_a_mismatch_that_shows_later_is_on_the_asset_and_outlasts_the_catalogue(site):
    deliver(site, "after", zipped(site), "a.zip.md5", WRONG)
    [held] = site.held()
    assert "stored already" in held.reasons[0] and site.show("a").disputed_versions == [1]
    assert [one.outcome for one in site.log("a") if "checksum file" in one.detail] == ["fail"]
    for file in site.home.glob("catalogue.db*"):
        file.unlink()
    site.rebuild()
    assert (later_checks(site), site.show("a").disputed_versions) == (["fail"], [1])
    assert [one.outcome for one in site.audit()] == ["good"]


def test_a_sidecar_that_turns_out_to_be_of_the_next_package_clears_the_one_before(site):
    second = zipped(site, {"b": b"2"})
    deliver(site, "after", zipped(site), "a.zip.md5", md5(second))
    put(site, "a.zip", second)
    sweep(site)
    assert (site.show("a").version, site.show("a").disputed_versions, left(site)) == (2, [], [])


def test_a_package_that_was_verified_is_not_blamed_for_the_sidecar_of_the_next(site):
    first, second = zipped(site), zipped(site, {"b": b"2"})
    deliver(site, "with", first, "a.zip.md5", md5(first))
    deliver(site, "before", second, "a.zip.md5", md5(second))
    assert (site.show("a").version, later_checks(site), left(site)) == (2, ["success"] * 2, [])


def test_one_list_covers_several_packages_and_waits_for_the_last(site):
    a, b = zipped(site), zipped(site, id="b")
    deliver(site, "with", a, "MD5SUMS", f"{md5(a)}  a.zip\n{md5(b)}  b.zip\n")
    [held] = site.held()
    assert "b.zip" in held.reasons[0]
    put(site, "b.zip", b)
    sweep(site)
    assert (later_checks(site, "a"), later_checks(site, "b"), left(site)) == (["success"], ["success"], [])


def test_a_sidecar_that_comes_while_its_package_is_held_keeps_that_from_being_accepted(site):
    site.store({"a": b"0"}, id="a")
    deliver(site, "after", site.package(FILES).read_bytes(), "a.zip.md5", WRONG)
    [held] = site.held()
    assert site.accept(held.ingest_id).outcome == "rejected" and site.show("a").version == 1


def test_a_wrong_sidecar_that_is_still_held_does_not_count_against_the_next_package(site):
    second = zipped(site, {"b": b"2"})
    deliver(site, "after", zipped(site), "a.zip.md5", WRONG)
    deliver(site, "with", second, "a.zip.md5", md5(second))
    assert (later_checks(site), site.show("a").disputed_versions) == (["fail", "success"], [1])


def test_a_large_package_is_hashed_only_as_checksum_files_have_asked(site, monkeypatch):
    monkeypatch.setattr(sidecars, "_SMALL_BYTES", 0)
    hashed, digests_of = [], sidecars._digests_of
    monkeypatch.setattr(sidecars, "_digests_of", lambda path, names: hashed.append(names) or digests_of(path, names))
    first, second = zipped(site), zipped(site, {"b": b"2"})
    deliver(site, "after", first, "a.zip.md5", md5(first))
    [held] = site.held()
    assert (hashed, later_checks(site)) == ([], []) and "md5 was not taken" in held.reasons[0]
    put(site, "a.zip", first)
    sweep(site)
    assert (later_checks(site), left(site)) == (["success"], [])
    deliver(site, "after", second, "a.zip.md5", md5(second))
    assert (hashed, later_checks(site), left(site)) == ([{"md5"}] * 2, ["success"] * 2, [])
