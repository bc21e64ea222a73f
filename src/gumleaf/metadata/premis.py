"""Writes PREMIS 3: an object per file, and an event per step rather than per file."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from gumleaf.base.streams import coalesced
from gumleaf.metadata.xml import escape
from gumleaf.model.files import FileRecord, Format
from gumleaf.model.records import Event


def premis(
    asset_id: str, external_id: str, files: Iterable[FileRecord], events: Sequence[Event], derived_from: str = ""
) -> Iterator[bytes]:
    """Each file is identified by its `stored_as`, the path in the bag."""
    return coalesced(part.encode() for part in _parts(asset_id, external_id, files, events, derived_from))


def _identifier(element: str, type_: str, value: str) -> str:
    return (
        f"<{element}><{element}Type>{type_}</{element}Type><{element}Value>{escape(value)}</{element}Value></{element}>"
    )


def _parts(
    asset_id: str, external_id: str, files: Iterable[FileRecord], events: Sequence[Event], derived_from: str
) -> Iterator[str]:
    yield (
        '<?xml version="1.0" encoding="UTF-8"?>\n<premis xmlns="http://www.loc.gov/premis/v3" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" version="3.0">\n<object xsi:type="representation">'
        f"{_identifier('objectIdentifier', 'URN', asset_id)}{_identifier('objectIdentifier', 'external', external_id)}"
    )
    if derived_from:
        yield (
            "<relationship><relationshipType>derivation</relationshipType><relationshipSubType>has source"
            f"</relationshipSubType>{_identifier('relatedObjectIdentifier', 'local', derived_from)}</relationship>"
        )
    yield "</object>\n"
    for file in files:
        yield (
            f'<object xsi:type="file">{_identifier("objectIdentifier", "local", file.stored_as)}<objectCharacteristics>'
            f"<fixity><messageDigestAlgorithm>SHA-256</messageDigestAlgorithm><messageDigest>{file.sha256}</messageDigest>"
            f"</fixity><size>{file.size}</size>{_format(file.format, file.declared_format)}</objectCharacteristics>"
            f"<originalName>{escape(file.path)}</originalName></object>\n"
        )
    for event in events:
        yield (
            f"<event>{_identifier('eventIdentifier', 'UUID', str(uuid.uuid4()))}"
            f"<eventType>{escape(event.type)}</eventType>"
            f"<eventDateTime>{event.at.isoformat()}</eventDateTime><eventDetailInformation><eventDetail>"
            f"{escape(event.detail)}</eventDetail></eventDetailInformation><eventOutcomeInformation><eventOutcome>"
            f"{escape(event.outcome)}</eventOutcome></eventOutcomeInformation>"
            f"{_identifier('linkingAgentIdentifier', 'local', event.agent)}"
            f"{_identifier('linkingObjectIdentifier', 'URN', asset_id)}</event>\n"
        )
    for agent, type_ in {event.agent: event.agent_type for event in events}.items():
        yield (
            f"<agent>{_identifier('agentIdentifier', 'local', agent)}<agentName>{escape(agent)}</agentName>"
            f"<agentType>{type_}</agentType></agent>\n"
        )
    yield "</premis>\n"


@lru_cache(maxsize=1024)
def _format(found: Format | None, declared: str) -> str:
    notes = [found.basis, found.warning] if found else []
    notes.append(f"declared as {declared}" if declared else "")
    version = f"<formatVersion>{escape(found.version)}</formatVersion>" if found and found.version else ""
    name = escape(found.name) if found and found.name else "unknown"
    registry = ""
    if found and found.puid:
        registry = (
            "<formatRegistry><formatRegistryName>PRONOM</formatRegistryName>"
            f"<formatRegistryKey>{escape(found.puid)}</formatRegistryKey></formatRegistry>"
        )
    written = "".join(f"<formatNote>{escape(note)}</formatNote>" for note in notes if note)
    designation = f"<formatDesignation><formatName>{name}</formatName>{version}</formatDesignation>"
    return f"<format>{designation}{registry}{written}</format>"
