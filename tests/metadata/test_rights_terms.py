"""On which days the fields and the statements of a METS restrict."""

import pytest

from gumleaf.aip.reader import temporary_mets
from gumleaf.metadata import editing, restrictions, writing
from gumleaf.metadata.content import Content, PlacedMets
from tests.support.descriptions import mods, section
from tests.support.packages import mets

ALWAYS = [(None, None)]
OPEN = (
    "There are no restrictions on access to this collection.",
    "The Ada M. Broham Papers are open to everyone.",
    "Open for research. There are no restrictions.",
    "Available for research",
    "open_access",
    "Open access (CC BY 4.0)",
    "http://purl.org/coar/access_right/c_abf2",
    "info:eu-repo/semantics/openAccess",
)
NOT_OPEN = (
    "Open with the donor's permission",
    "Open for staff",
    "Never open",
    "Open access. Medical files are sealed.",
    "The diaries are sealed. The other papers are open.",
    "The early papers are open.",
    "The Confidential Records are available",
    "The Staff Only Papers are available to researchers",
    "The Broham Papers are open until 2020",
    "Cannot be made public",
    "Public access denied",
    "Open. The diaries need the family's consent.",
    "Closed, since it names the patients of 1950 to 1970",
    "Diaries closed until 2150, letters until 2001",
    "http://purl.org/coar/access_right/c_16ec",
)
RECORDS_OF_ACCESS = (
    '<accessRights xmlns="http://purl.org/dc/terms/">{}</accessRights>',
    '<ead xmlns=""><archdesc><accessrestrict><p>{}</p></accessrestrict></archdesc></ead>',
    mods('<accessCondition type="restriction on access">{}</accessCondition>'),
    '<datafield xmlns="urn:marc" tag="506"><subfield code="a">{}</subfield></datafield>',
    '<field xmlns="urn:dim" mdschema="dc" element="rights" qualifier="accessRights">{}</field>',
)


def terms(extra, **edited):
    document = temporary_mets([mets(extra=extra)], "mets.xml")
    document = temporary_mets(editing.with_fields(document, edited), "mets.xml")
    placed = PlacedMets(document, Content(list, lambda _: None))
    return [(one.since and str(one.since), one.until and str(one.until)) for one in restrictions.stated(placed, ())]


def rights_section(body):
    return f'<amdSec><rightsMD ID="R"><mdWrap MDTYPE="OTHER"><xmlData>{body}</xmlData></mdWrap></rightsMD></amdSec>'


@pytest.mark.parametrize(
    ("grants", "expected"),
    [
        ([("disseminate", "Allow", "2150-01-01", "OPEN")], [(None, "2149-12-31")]),
        ([("use", "Allow", "2000", "2010")], [("2011-01-01", None)]),
        ([("publish", "Allow", "2000", "2010"), ("publish", "Allow", "2011", "OPEN")], []),
        ([("publish", "Allow", "2150", "2160")], [(None, "2149-12-31"), ("2161-01-01", None)]),
        ([("publish", "Allow", "some day", "")], ALWAYS),
        ([("publish", "Allow", "2000", "9999")], []),
        ([("migrate", "Allow", "2150", "")], []),
        ([("use", "Disallow", "", "")], ALWAYS),
        ([("Vervielfältigen", "Conditional", "", "")], ALWAYS),
        ([("replicate", "Disallow", "", "")], []),
        ([("use", "No known restrictions.", "", "")], []),
    ],
)
def test_an_act_is_closed_outside_the_term_of_its_grant_and_where_it_is_disallowed(grants, expected):
    granted = "".join(
        f"<rightsGranted><act>{act}</act><restriction>{restriction}</restriction><termOfGrant><startDate>{start}"
        f"</startDate><endDate>{end}</endDate></termOfGrant></rightsGranted>"
        for act, restriction, start, end in grants
    )
    assert terms(rights_section(f'<rightsStatement xmlns="urn:p">{granted}</rightsStatement>')) == expected


@pytest.mark.parametrize(
    ("context", "display", "expected"),
    [
        ('"GENERAL PUBLIC"', "true", []),
        ('"GENERAL PUBLIC" start-date="2150-06-01"', "true", [(None, "2150-05-31")]),
        ('"GENERAL PUBLIC" end-date="2150-06-01"', "true", [("2150-06-02", None)]),
        ('"GENERAL PUBLIC"', "false", ALWAYS),
        ('"MANAGED GRP"', "true", ALWAYS),
    ],
)
def test_an_access_policy_is_closed_unless_the_public_may_read(context, display, expected):
    policy = f'<Context CONTEXTCLASS={context}><Permissions DISPLAY="{display}"/></Context>'
    assert terms(rights_section(f'<RightsDeclarationMD xmlns="urn:r">{policy}</RightsDeclarationMD>')) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"embargo until": "2150"}, [(None, "2150-12-31")]),
        ({"Embargo_Until": "03/05/2150"}, [(None, "2150-05-03")]),
        ({"local.embargo.lift": "1 March 2150"}, [(None, "2150-03-01")]),
        ({"embargo": "the donor's death"}, ALWAYS),
        ({"embargo start": "2001"}, ALWAYS),
        ({"access": "Closed until 2150."}, [(None, "2150-12-31")]),
        ({"access": "Open from 2150"}, [(None, "2150-12-31")]),
        ({"access": "embargoed", "embargo until": "2150"}, [(None, "2150-12-31")]),
        ({"access": "embargoed", "embargo until": "2001"}, []),
        ({"rights": "info:eu-repo/semantics/closedAccess"}, ALWAYS),
        ({"restricted": "yes"}, ALWAYS),
        *(({"access": said}, ALWAYS) for said in ("staff", "no", "not public", "Open to family", "Closed in 1999")),
        *(({"access": said}, []) for said in ("Open", "public", "No restrictions", "Open to the public", "n/a")),
        ({"embargo": "none", "restricted": "No", "accession": "12", "access points": "Ferries"}, []),
        ({"rights": "Reuse is restricted", "use restrictions": "Ask first", "subject": "Embargo of 1807"}, []),
        *(({"access": said}, []) for said in OPEN),
        *(({"access": said}, ALWAYS) for said in NOT_OPEN),
        ({"access": "Open to the public in 2150"}, ALWAYS),
        ({"access": "Open in 2150"}, [(None, "2150-12-31")]),
        ({"embargo": "2001 to 2150"}, [(None, "2150-12-31")]),
        ({"access conditions": "None", "embargo": "Not applicable", "restrictions": "None known"}, []),
        ({"copyright restrictions": "Ask first", "restrictions on reproduction": "Credit the Board"}, []),
        *(({name: "yes"}, ALWAYS) for name in ("confidential", "closed?", "access conditions")),
        *(({name: "no"}, ALWAYS) for name in ("access (y/n)", "access[en]", "public access")),
        ({"access level": "1"}, ALWAYS),
        *(({"access": said}, ALWAYS) for said in ("Open until 2001", "Available till 2150")),
        ({"access": "Not available until 2150"}, [(None, "2150-12-31")]),
        *(({name: "yes"}, ALWAYS) for name in ("local.confidential", "isRestricted", "donorRestrictions")),
        ({"unrestricted": "yes", "userestrict": "Ask first", "closed captions": "yes"}, []),
        ({"nonrestricted": "yes", "useRestrictionNote": "Ask first"}, []),
    ],
)
def test_a_field_about_access_is_closed_unless_it_is_plainly_open(fields, expected):
    sections = writing.description_sections({name: [value] for name, value in fields.items()})
    assert (
        terms("".join(f'<dmdSec ID="X{n}">{"".join(one.body)}</dmdSec>' for n, one in enumerate(sections))) == expected
    )


@pytest.mark.parametrize(("element", "expected"), [("accessRights", ALWAYS), ("license", [])])
def test_of_the_terms_that_are_shown_as_rights_only_those_about_access_restrict(element, expected):
    said = f'<{element} xmlns="http://purl.org/dc/terms/">Staff only</{element}>'
    assert terms(f'<dmdSec ID="X"><mdWrap MDTYPE="DC"><xmlData>{said}</xmlData></mdWrap></dmdSec>') == expected


@pytest.mark.parametrize("record", RECORDS_OF_ACCESS)
def test_each_schemas_note_on_access_restricts_but_a_licence_that_is_added_beside_it_does_not(record):
    assert terms(section("X", record.format("Staff only"))) == ALWAYS
    assert terms(section("X", record.format("Open")), rights=["Open", "Copyright the Harbour Board"]) == []


def test_none_is_no_restriction_and_a_qualifier_of_dspace_may_name_an_embargo():
    assert terms(section("X", RECORDS_OF_ACCESS[1].format("None."))) == []
    lifted = '<field xmlns="urn:dim" mdschema="dc" element="date" qualifier="embargoEnd">2150-03-01</field>'
    assert terms(section("X", lifted)) == [(None, "2150-03-01")]
