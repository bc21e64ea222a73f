"""What the Prefect UI shows beside a run."""

from tests.support import packages


def test_the_summary_of_a_delivery_counts_all_the_rows_that_it_leaves_out(site):
    folder = packages.write(site.folder / "delivery", {"item/a.txt": b"a"} | {f"{n}.txt": b"" for n in range(250)})
    assert site.batch(folder, dry_run=True).summary == "250 rejected, 1 valid"
    assert dict(site.artifacts)["batch-summary"].endswith("and 150 more\n")
