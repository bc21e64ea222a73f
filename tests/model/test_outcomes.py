"""What a person reads says what happened."""

from gumleaf.model.outcomes import tally, word


def test_outcomes_are_counted_in_a_persons_words():
    assert tally(map(word, ["stored", "migrated", "migrated", "not_found"])) == "2 new versions, 1 stored, 1 not found"


def test_an_outcome_is_worded_for_its_operation():
    assert [word("unchanged", one) for one in ("examine", "examination", "export")] == [*["examined"] * 2, "unchanged"]
    assert [word("duplicate", one) for one in ("edit", "batch")] == ["unchanged", "duplicate"]
