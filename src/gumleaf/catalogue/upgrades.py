"""How far gumleaf has come in reading again the assets that an earlier release has catalogued."""

from attrs import frozen
from sqlalchemy import ColumnElement, delete, select

from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.tables import assets, facts


@frozen(eq=False)
class Walk:
    """Through some of the assets, in the order of their ids. A migration starts it."""

    fact: str
    """It names the last asset that was tried, and exists only while there are more."""
    which: ColumnElement[bool]

    def is_under_way(self, catalogue: Catalogue) -> bool:
        return catalogue.fact(self.fact) is not None

    def next(self, catalogue: Catalogue) -> str | None:
        """After the last, the walk is over."""
        if (last := catalogue.fact(self.fact)) is None:
            return None
        with catalogue.reading() as connection:
            query = select(assets.c.asset_id).where(assets.c.asset_id > last, self.which).order_by(assets.c.asset_id)
            found: str | None = connection.scalar(query.limit(1))
        if found is None:
            with catalogue.writing() as connection:
                connection.execute(delete(facts).where(facts.c.key == self.fact))
        return found

    def note_tried(self, catalogue: Catalogue, asset_id: str) -> None:
        catalogue.set_fact(self.fact, asset_id)


RIGHTS = Walk("upgraded to", assets.c.is_outdated)
AFRESH = Walk("catalogued afresh to", assets.c.predates_audiences)
