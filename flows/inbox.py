"""The deployment that the inbox's runs belong to. Its own flow runs only for a Retry or a Resume."""

from gumleaf.base.problems import unknown
from gumleaf.flows.loader import carry_out
from gumleaf.flows.loader.retrying import reopened
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.run import open_repository
from gumleaf.ingest.inbox import review
from gumleaf.model.results import IngestResult
from gumleaf.operations import LoadFromInbox


@flow_of(LoadFromInbox)
def load_from_inbox(order: LoadFromInbox, home: str | None) -> IngestResult:
    where = open_repository(home).home
    with reopened(where, review.key_of(where, order.ingest.strip())) as request:
        if request:
            return carry_out(request, home)
    raise unknown("This SIP has been stored or rejected, so there is nothing to load again.")
