"""Early, open and extended dates, and those that are not understood."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gumleaf.model import dates, field_doubts
from gumleaf.model.dates import ALWAYS


def years(first, last=None):
    return first * 10_000 + 101, (first if last is None else last) * 10_000 + 1231


def doubts(written):
    return [doubt for _, doubt in field_doubts.about_dates({"date": [written]})]


UNDERSTOOD = {
    **dict.fromkeys(["1200 BC", "c. 1200 B.C.", "1200 v. Chr.", "-1199", "\u22121199"], years(-1199)),
    **dict.fromkeys(["1500-1200 BCE", "between 1500 and 1200 BC", "-1499/-1199"], years(-1499, -1199)),
    **dict.fromkeys(["850", "0850", "c. 850", "850?", "AD 850"], years(850)),
    **dict.fromkeys(["1984/..", "1984/", "1984-", "since 1984", "1984 to present"], (1984_01_01, ALWAYS.last)),
    **dict.fromkeys(["../1884", "/1884", "[..1884]", "until 1884"], (ALWAYS.first, 1884_12_31)),
    **dict.fromkeys(["1901, Victoria, B.C.", "Victoria BC 1901", "May-June 1901", "١٩٠١", "1901-1X"], years(1901)),
    **dict.fromkeys(["3.5.1901", "1901?-05-03", "1901年5月3日"], (1901_05_03, 1901_05_03)),
    **dict.fromkeys(["3 May 1901 10:30 am", "May 3, 1901 9:30:15 PM", "1901-05-03 9:30"], (1901_05_03, 1901_05_03)),
    **dict.fromkeys(["19XX", "1950S2"], years(1900, 1999)),
    "50 BC - AD 20": years(-49, 20),
    "5th century BC": years(-499, -400),
    "18th-19th century": years(1700, 1899),
    "10,000 BC": years(-9999),
    "Y-17E3": years(-17000),
    "2001-21": (2001_03_01, 2001_05_31),
    "1939-45": years(1939, 1945),
    "1999/00": years(1999, 2000),
    "29.02.1904": (1904_02_29, 1904_02_29),
}


@pytest.mark.parametrize("written", UNDERSTOOD)
def test_a_date_means_its_period(written):
    assert (dates.periods(written), doubts(written)) == ([UNDERSTOOD[written]], [])


def test_a_set_of_dates_leaves_out_what_lies_between_them():
    assert dates.periods("[1667,1670..1672]") == [years(1667), years(1670, 1672)]


@pytest.mark.parametrize(
    "written",
    [
        *["31.02.1911", "1911-02-29", "1911-02-29?", "-1985-02-31", "1901-13-45", "1950-13", "1500-1200", "0000-00-00"],
        *["1320 AH", "2500 BP", "Y170000002", "Y1E999999999", "box 123", "85", "25/04/85", "last summer"],
    ],
)
def test_what_is_not_understood_gets_a_warning_and_no_period(written, capsys):
    [doubt] = doubts(written)
    assert (dates.periods(written), "no search by date finds it" in doubt, capsys.readouterr().out) == ([], True, "")


@pytest.mark.parametrize(("written", "period"), [("1920-21", years(1920, 1921)), ("12 marzo 1901", years(1901))])
def test_an_unsure_reading_gets_a_warning(written, period):
    assert (dates.periods(written), len(doubts(written))) == ([period], 1)


def test_saying_that_there_is_no_date_is_no_slip():
    assert doubts("undated") + doubts("[n.d.]") == []


def test_the_time_after_a_months_last_day_starts_with_the_next_month():
    assert dates.after(*dates.periods("1901-06-30")).first == 1901_07_01


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"-/.X?[], 09", "1901", "-21", "-02", "..", " BC", "after ", "May ", "9999", "Y"])))
def test_any_text_gives_periods_that_the_catalogue_can_hold(pieces):
    assert all(-(2**31) < first <= last < 2**31 for first, last in dates.periods("".join(pieces)))
