"""Validation against the XSD files that `metadata.schemas` names, with no network access."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from gumleaf.base.problems import Code, Problem, fault
from gumleaf.metadata import xml


def violations(mets: str | Path, schemas: Sequence[Path]) -> Iterator[Problem]:
    if not schemas:
        return
    schema = _combined(schemas)
    if not schema.validate(xml.parse(mets, "mets.xml")):
        for error in schema.error_log:
            yield Problem(Code.SCHEMA_INVALID, "mets.xml", f"Line {error.line}: {error.message} Correct the METS.")


def _combined(schemas: Sequence[Path]) -> etree.XMLSchema:
    """One schema that imports all, so that wrapped LMER or MODS is validated with the METS around it."""
    try:
        imports = ""
        for path in schemas:
            namespace = etree.parse(str(path), xml.parser()).getroot().get("targetNamespace", "")
            imports += f'<import namespace="{xml.escape(namespace)}" schemaLocation="{path.as_uri()}"/>'
        wrapper = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
        return etree.XMLSchema(etree.fromstring(wrapper, xml.parser()))
    except (OSError, etree.LxmlError) as error:
        message = f"A schema cannot be loaded: {error}. Name local copies of all that it imports first."
        raise fault(Code.SETTINGS_INVALID, message, "metadata.schemas") from None
