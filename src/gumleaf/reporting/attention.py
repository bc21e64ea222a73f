"""What waits for one person, and that they can do something about."""

from attrs import frozen

from gumleaf import policy
from gumleaf.catalogue import damage, scans
from gumleaf.catalogue.ingests import Ingest
from gumleaf.curation import deletion_results, keeping
from gumleaf.ingest.inbox import deposits, review
from gumleaf.model.actions import Action
from gumleaf.model.actors import Actor
from gumleaf.model.results import Table, Value
from gumleaf.policy import Principal
from gumleaf.repository import Repository

_MAX_REJECTIONS = 20


@frozen(kw_only=True)
class Attention(Value):
    damaged: int
    infected: int
    held: int
    to_approve: int
    to_finish: int
    """Deletions that are approved, and not yet erased everywhere."""
    due: int
    rejections: Table[Ingest]


def of(repository: Repository, actor: Actor) -> Attention:
    who = Principal.of(actor, repository.settings)
    own = policy.visible(who).where(Action.MANAGE)
    with repository.catalogue.reading() as connection:
        damaged, infected = damage.damaged_assets(connection, own), scans.infected_assets(connection, own)
    deletions = deletion_results.listed(repository, actor, only_open=True)
    return Attention(
        damaged=len(damaged),
        infected=len(infected),
        held=len(review.waiting(repository, who)),
        to_approve=sum(one.outcome == "requested" and not one.cannot_approve for one in deletions),
        to_finish=sum(one.outcome == "pending" for one in deletions),
        due=len(keeping.due(repository, who, repository.settings.notify.due_days)),
        rejections=deposits.open_rejections(repository, who, _MAX_REJECTIONS),
    )
