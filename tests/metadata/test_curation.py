from datetime import date

from gumleaf.aip.reader import temporary_mets
from gumleaf.base.clock import now
from gumleaf.base.spill import Spool
from gumleaf.metadata import curation_xml
from gumleaf.model.curation import Curation, Restriction


def test_restrictions_too_many_to_parse_at_once_come_back_as_they_were():
    shared = {"key": "k", "reason": "<Closed> & “sealed”", "until": date(2040, 1, 2), "by": 'A "B"', "at": now()}
    many = (Restriction(path=f"a\n{n} ", sha256=f"{n:064}", is_lifted=n % 2 == 0, **shared) for n in range(3000))
    written = Curation(collection="a & b", restrictions=Spool(many))
    document = temporary_mets(curation_xml.dump(written), "curation.xml")
    assert not document.is_small
    assert curation_xml.load(document) == written
