"""Validation against the XSD files that `metadata.schemas` names, with no network access."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from gumleaf.base.problems import Code, ContentError, Problem, fault
from gumleaf.metadata import xml
from gumleaf.metadata.document import Document


def violations(document: Document, schemas: Sequence[Path]) -> Iterator[Problem]:
    """All of them, with their lines. A large document is validated as a stream, which ends at the first."""
    if not schemas:
        return
    schema = _combined(schemas)
    if not document.is_small:
        try:
            deque(document.fresh_parts(schema), maxlen=0)
        except ContentError as error:
            yield from error.problems
    elif not schema.validate(next(document.fresh_parts()).root):
        for entry in schema.error_log:
            yield Problem(Code.SCHEMA_INVALID, document.name, f"Line {entry.line}: {entry.message} Correct the METS.")


def _combined(schemas: Sequence[Path]) -> etree.XMLSchema:
    """One schema that imports all, so that wrapped LMER or MODS is validated with the METS around it."""
    try:
        imports = ""
        for path in schemas:
            namespace = (
                etree.parse(str(path), etree.XMLParser(**xml.parser_options())).getroot().get("targetNamespace", "")
            )
            imports += f'<import namespace="{xml.escape(namespace)}" schemaLocation="{path.as_uri()}"/>'
        wrapper = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
        return etree.XMLSchema(etree.fromstring(wrapper, etree.XMLParser(**xml.parser_options())))
    except (OSError, etree.LxmlError) as error:
        message = f"A schema cannot be loaded: {error}. Name local copies of all that it imports first."
        raise fault(Code.SETTINGS_INVALID, message, "metadata.schemas") from None
