"""Descriptions in the schemas that other systems write, each with the fields that it means."""

import hashlib

LOG = b"The ferry left at nine.\n"


def dc(**fields):
    return "".join(f"<dc:{name}>{value}</dc:{name}>" for name, value in fields.items())


def mods(body):
    return f'<mods xmlns="http://www.loc.gov/mods/v3">{body}</mods>'


def section(key, body, attributes="", tag="dmdSec", source="other"):
    wrap = f'<mdWrap MDTYPE="OTHER" OTHERMDTYPE="{source}"><xmlData>{body}</xmlData></mdWrap>'
    return f'<{tag} ID="{key}" {attributes}>{wrap}</{tag}>'


def foreign_mets(sections, structure="<div/>"):
    return f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID="asset-1"
xmlns:dc="http://purl.org/dc/elements/1.1/">{sections}<fileSec><fileGrp>
<file ID="F" CHECKSUMTYPE="MD5" CHECKSUM="{hashlib.md5(LOG).hexdigest()}"><FLocat LOCTYPE="URL" xlink:href="log.txt"/>
</file></fileGrp></fileSec><structMap>{structure}</structMap></mets>""".encode()


def foreign(sections, structure="<div/>"):
    return {"mets.xml": foreign_mets(sections, structure), "log.txt": LOG}


_COMMON = {"title": ["The ferry log"], "creator": ["Broham, Ada"], "date": ["1901/1903"]}
RECORDS = {
    "dcterms": (
        dc(title="The ferry log", creator="Broham, Ada")
        + '<created xmlns="http://purl.org/dc/terms/">1901/1903</created>',
        _COMMON,
    ),
    "mods": (
        mods("""<relatedItem type="series"><titleInfo><title>Coastal studies</title></titleInfo></relatedItem>
<titleInfo type="translated"><title>Das Logbuch</title></titleInfo>
<titleInfo><nonSort>The </nonSort><title>ferry log</title></titleInfo>
<name><namePart type="given">Ada</namePart><namePart type="family">Broham</namePart>
<role><roleTerm>aut</roleTerm></role></name>
<name><namePart>Inkhorn</namePart><role><roleTerm>editor</roleTerm></role></name>
<originInfo><dateIssued point="start">1901</dateIssued><dateIssued point="end">1903</dateIssued></originInfo>
<subject><topic>Ferries</topic><geographic>Skye</geographic></subject><abstract>Crossings</abstract>
<language><languageTerm>eng</languageTerm></language><accessCondition>Open</accessCondition>"""),
        _COMMON
        | {"relation": ["Coastal studies"], "alternative": ["Das Logbuch"], "contributor": ["Inkhorn"]}
        | {"subject": ["Ferries"], "coverage": ["Skye"], "description": ["Crossings"]}
        | {"language": ["eng"], "rights": ["Open"]},
    ),
    "ead 2002": (
        """<ead xmlns=""><archdesc><did><unittitle>The ferry log</unittitle><unitdate normal="1901/1903"/>
<origination><persname>Broham, Ada</persname></origination></did>
<scopecontent><head>Scope</head><p>One.</p><p>Two.</p></scopecontent>
<dsc><c><did><unittitle>A folder</unittitle></did></c></dsc></archdesc></ead>""",
        _COMMON | {"description": ["One. Two."]},
    ),
    "ead 3": (
        """<ead xmlns="http://ead3.archivists.org/schema/"><archdesc><did><unittitle>The ferry log</unittitle>
<unitdatestructured><daterange><fromdate>1901</fromdate><todate>1903</todate></daterange></unitdatestructured>
<origination><persname><part>Broham, Ada</part></persname></origination></did>
<controlaccess><subject><part>Ferries</part></subject></controlaccess></archdesc></ead>""",
        _COMMON | {"subject": ["Ferries"]},
    ),
    "dim": (
        """<dim xmlns="http://www.dspace.org/xmlns/dspace/dim">
<field mdschema="dc" element="title" qualifier="alternative">Logbook</field>
<field mdschema="dc" element="title">The ferry log</field>
<field mdschema="dc" element="contributor" qualifier="author">Broham, Ada</field>
<field mdschema="dc" element="date" qualifier="accessioned">2020</field>
<field mdschema="dc" element="date" qualifier="issued">1901/1903</field>
<field mdschema="local" element="box">7</field></dim>""",
        _COMMON | {"alternative": ["Logbook"], "accessioned": ["2020"], "local.box": ["7"]},
    ),
    "dublin_core.xml": (
        """<dublin_core xmlns=""><dcvalue element="title" qualifier="none">The ferry log</dcvalue>
<dcvalue element="creator">Broham, Ada</dcvalue><dcvalue element="date">1901/1903</dcvalue></dublin_core>""",
        _COMMON,
    ),
    "marc": (
        """<record xmlns="http://www.loc.gov/MARC21/slim">
<datafield tag="100"><subfield code="a">Broham, Ada,</subfield></datafield>
<datafield tag="245"><subfield code="a">The ferry log /</subfield></datafield>
<datafield tag="260"><subfield code="c">1901/1903</subfield></datafield></record>""",
        _COMMON,
    ),
    "tag file": (
        '<fields xmlns="urn:gumleaf:fields"><field name="text">Title: The ferry\n  log\nDC-Creator: Broham, Ada\n'
        "Date: 1901/1903\nAccess: Institution</field></fields>",
        _COMMON | {"access": ["Institution"]},
    ),
}
