"""Sets whom an asset or a collection is for."""

from collections.abc import Iterator

from attrs import evolve

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Problem, UsageError
from gumleaf.base.text import count
from gumleaf.catalogue import collections as catalogued
from gumleaf.curation.curator import Change, Curator, Done
from gumleaf.model.curation import AUDIENCES, Audience, AudienceSetting, is_wider
from gumleaf.model.log import AUDIENCE


def choose(curator: Curator, either_id: str, audience: AudienceSetting, masters: bool) -> Done:
    if masters and audience != "public":
        raise UsageError("Masters are offered with the audience public. Whoever has an account can always have them.")
    with curator.changing(either_id) as (history, known):
        # What predates audiences is for readers without any choice, so there even `inherit` changes something.
        before = known.audience or (None if history.predates_audiences else "inherit")
        if (audience, masters) == (before, known.offers_masters):
            return "unchanged", history
        chosen = evolve(known, audience=audience, masters=masters)
        return "audience_set", curator.revise(history, chosen, changed_to(audience, masters))


def changed_to(audience: AudienceSetting, masters: bool = False) -> Change:
    detail = "As its collection" if audience == "inherit" else f"For {audience}"
    return Change(AUDIENCE, "set", detail + ", with masters" * masters)


def members_that_stay_open(curator: Curator, history: History, audience: Audience) -> Iterator[Problem]:
    """A warning for someone who may think that all in a collection now has its audience."""
    with curator.repository.catalogue.reading() as connection:
        wider = [one for one in AUDIENCES if is_wider(one, audience)]
        number = catalogued.count_with_an_audience(connection, history.asset_id, wider)
    if number:
        message = f"{count(number, 'member')} in or below it will keep a wider audience that was set there."
        yield Problem(Code.AUDIENCE_KEPT, "", f"{message} A restriction that hides closes all of them.")
