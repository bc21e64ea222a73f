"""The deployment that the inbox's runs belong to. Its own flow runs only for a Retry or a Resume."""

from gumleaf.base.home import Home
from gumleaf.base.problems import unknown
from gumleaf.flows.loader import carry_out
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import open_repository
from gumleaf.ingest.inbox import review
from gumleaf.ingest.request import by_ticket
from gumleaf.model.results import IngestResult
from gumleaf.operations import LoadFromInbox


@flow_of(LoadFromInbox)
def load_from_inbox(order: LoadFromInbox, home: str | None) -> IngestResult:
    repository = open_repository(home)
    if key := review.key_of(Home.at(home), order.ingest.strip()):
        engine().rename_subflows(engine().start_run(), "Retried", "The parent run was started again.", failed=False)
        with review.reopened(repository, key) as is_still_here:
            if is_still_here:
                return carry_out(by_ticket(repository.home, key), home)
    raise unknown("This SIP has been stored or rejected, so there is nothing to load again.")
