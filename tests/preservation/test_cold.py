"""A tar in Glacier is neither good nor an outage."""

import pytest

from gumleaf.storage.backend import put
from tests.support import servers
from tests.support.packages import FILES, native
from tests.support.site import codes, flip


@pytest.fixture
def freeze(bucket, moto):
    client, name = servers.s3_client(moto), bucket.split("/")[2]

    def move_the_tars():
        for key in (item["Key"] for item in client.list_objects_v2(Bucket=name)["Contents"]):
            if key.endswith("aip.tar"):
                client.copy_object(Bucket=name, Key=key, CopySource=f"{name}/{key}", StorageClass="GLACIER")

    return move_the_tars


def test_a_cold_copy_fails_no_audit_and_is_not_called_good(site, bucket, freeze):
    site.configure(storage__locations=[bucket, "./storage"]).store(native())
    freeze()
    [result] = site.audit()
    assert (result.outcome, list(result.copies.values()), codes(result.problems)) == (
        "cold",
        ["cold", "good"],
        ["copy-cold"],
    )
    safety = site.status().safety
    assert (site.status().damaged, safety.with_cold_copies, safety.lacking_copies) == (0, 1, 0)
    assert "cold storage" in site.report().html() and "gumleaf.audit.unchecked" not in str(site.events)
    assert (site.content(), site.send(native()).outcome) == (FILES, "duplicate")


def test_the_warm_copy_is_still_mended(site, bucket, freeze):
    site.configure(storage__locations=[bucket, "./storage"]).store(native())
    freeze()
    flip(site.stored_files("aip.tar")[0])
    assert site.content() == FILES
    assert ([list(result.copies.values()) for result in site.audit()], site.status().damaged) == (
        [["cold", "repaired"]],
        0,
    )


def test_a_sip_is_not_let_go_on_the_word_of_a_cold_copy_alone(site, bucket, freeze):
    site.configure(storage__locations=[bucket]).store(native())
    freeze()
    cold = site.retrieve("asset-1")
    assert (cold.outcome, codes(cold.warnings)) == ("waiting", ["recall-asked"])
    assert (site.send(native()).outcome, site.content()) == ("migrated", FILES)


def test_doctor_says_how_the_bucket_is_set_up(site, bucket, moto):
    versioning = {"Bucket": bucket.split("/")[2], "VersioningConfiguration": {"Status": "Enabled"}}
    servers.s3_client(moto).put_bucket_versioning(**versioning)
    site.configure(storage__locations=[bucket]).store(native())
    assert any(
        "version" in check.message
        for check in site.doctor()
        if (check.service, check.verdict) == ("storage", "warning")
    )


def test_a_repair_beside_a_cold_tar_is_announced_and_ends_the_damage(site, bucket, freeze):
    site.configure(storage__locations=[bucket, "./storage"]).store(native())
    freeze()
    backend = site.repository.backends[0]
    put(backend, next(key for key in backend.walk("") if key.endswith("mets.xml")), b"rot")
    assert (site.content(), site.status().damaged) == (FILES, 1)
    site.audit()
    assert (site.status().damaged, site.events[-1]) == (0, "gumleaf.audit.repaired")
