"""The fields of an asset as they once were. The catalogue has only the latest, so they come from storage."""

from gumleaf import policy
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import unknown
from gumleaf.catalogue import lookup
from gumleaf.ingest.edits.clashes import description_of
from gumleaf.metadata.description import the_whole
from gumleaf.model.deletions import withdrawn_error
from gumleaf.model.edits import Revision
from gumleaf.model.fields import Fields
from gumleaf.model.results import FieldChange, Table
from gumleaf.policy import Principal
from gumleaf.preservation.witnesses import Decisions
from gumleaf.repository import Repository


def fields_of(repository: Repository, who: Principal, either_id: str, revision: Revision) -> Fields:
    with repository.catalogue.reading() as connection:
        asset_id = lookup.managed(connection, policy.visible(who), either_id).asset_id
    history = repository.find(locations := repository.locations(), asset_id)
    for deletion in Decisions.of(repository, locations, asset_id).due:
        raise withdrawn_error(deletion, "This revision")
    if history is None or (commit := history.select(*revision)) is None:
        raise unknown(f"There is no version {revision.version} with a revision {revision.revision}.")
    return the_whole(description_of(Reader(locations, history), commit)).fields


def between(old: Fields, new: Fields) -> Table[FieldChange]:
    return Table(
        FieldChange(name, old.get(name, []), new.get(name, [])) for name in old | new if old.get(name) != new.get(name)
    )
