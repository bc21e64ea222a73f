"""Writes PREMIS 3: an object per file, and an event per step rather than per file."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from gumleaf.base.streams import coalesced
from gumleaf.metadata.xml import escape
from gumleaf.model.files import FileRecord, Format
from gumleaf.model.records import Event

_START = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<premis xmlns="http://www.loc.gov/premis/v3" {}'
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" version="3.0">\n'
)


def premis(
    asset_id: str, external_id: str, files: Iterable[FileRecord], events: Sequence[Event], derived_from: str = ""
) -> Iterator[bytes]:
    """Each file is identified by its `stored_as`, the path in the bag."""
    return coalesced(part.encode() for part in _parts(asset_id, external_id, files, events, derived_from))


def transfer_premis(
    files: Iterable[FileRecord], events: Sequence[Event], concerns: Callable[[Event, FileRecord], bool]
) -> Iterator[bytes]:
    """The form that Archivematica imports from a bag.

    It looks for the literal type `premis:file`, and finds a file by its `originalName`, which must be the path in the
    bag. It imports nothing if an event is linked to no file or to another kind of object, or an agent to no event.
    """
    return coalesced(part.encode() for part in _transfer_parts(files, events, concerns))


def _parts(
    asset_id: str, external_id: str, files: Iterable[FileRecord], events: Sequence[Event], derived_from: str
) -> Iterator[str]:
    yield _START.format("")
    yield '<object xsi:type="representation">'
    yield _identifier("objectIdentifier", "URN", asset_id) + _identifier("objectIdentifier", "external", external_id)
    if derived_from:
        yield _has_source(_identifier("relatedObjectIdentifier", "local", derived_from))
    yield "</object>\n"
    for file in files:
        yield f'<object xsi:type="file">{_file(file, file.original_path or file.path)}{_source_of(file)}</object>\n'
    for event in events:
        yield _event(str(uuid.uuid4()), event, _identifier("linkingObjectIdentifier", "URN", asset_id))
    yield from _agents(events)
    yield "</premis>\n"


def _transfer_parts(
    files: Iterable[FileRecord], events: Sequence[Event], concerns: Callable[[Event, FileRecord], bool]
) -> Iterator[str]:
    yield _START.format('xmlns:premis="http://www.loc.gov/premis/v3" ')
    by_id = {str(uuid.uuid4()): event for event in events}
    links = {id_: _identifier("linkingEventIdentifier", "UUID", id_) for id_ in by_id}
    used: set[str] = set()
    for file in files:
        own = [id_ for id_, event in by_id.items() if concerns(event, file)]
        used.update(own)
        own_links = "".join(links[id_] for id_ in own)
        yield f'<object xsi:type="premis:file">{_file(file, file.stored_as)}{own_links}</object>\n'
    linked = {id_: event for id_, event in by_id.items() if id_ in used}
    for id_, event in linked.items():
        yield _event(id_, event)
    yield from _agents(linked.values())
    yield "</premis>\n"


def _identifier(element: str, type_: str, value: str) -> str:
    return (
        f"<{element}><{element}Type>{type_}</{element}Type><{element}Value>{escape(value)}</{element}Value></{element}>"
    )


def _file(file: FileRecord, original_name: str) -> str:
    return (
        f"{_identifier('objectIdentifier', 'local', file.stored_as)}<objectCharacteristics>"
        f"<fixity><messageDigestAlgorithm>SHA-256</messageDigestAlgorithm><messageDigest>{file.sha256}</messageDigest>"
        f"</fixity><size>{file.size}</size>{_format(file.format, file.declared_format)}</objectCharacteristics>"
        f"<originalName>{escape(original_name)}</originalName>"
    )


def _source_of(file: FileRecord) -> str:
    content, related = f"{file.stored_as.partition('content/')[0]}content", "relatedObjectIdentifier"
    return "".join(
        _has_source(
            _identifier(related, "local", f"{content}/{one.path}") + _identifier(related, "SHA-256", one.sha256)
        )
        for one in file.made_from or filter(None, [file.derived_from])
    )


def _has_source(identifiers: str) -> str:
    return (
        "<relationship><relationshipType>derivation</relationshipType><relationshipSubType>has source"
        f"</relationshipSubType>{identifiers}</relationship>"
    )


def _event(id_: str, event: Event, object_link: str = "") -> str:
    return (
        f"<event>{_identifier('eventIdentifier', 'UUID', id_)}<eventType>{escape(event.type)}</eventType>"
        f"<eventDateTime>{event.at.isoformat()}</eventDateTime><eventDetailInformation><eventDetail>"
        f"{escape(event.detail)}</eventDetail></eventDetailInformation><eventOutcomeInformation><eventOutcome>"
        f"{escape(event.outcome)}</eventOutcome></eventOutcomeInformation>"
        f"{_identifier('linkingAgentIdentifier', 'local', event.agent)}{object_link}</event>\n"
    )


def _agents(events: Iterable[Event]) -> Iterator[str]:
    for agent, type_ in {event.agent: event.agent_type for event in events}.items():
        yield (
            f"<agent>{_identifier('agentIdentifier', 'local', agent)}<agentName>{escape(agent)}</agentName>"
            f"<agentType>{type_}</agentType></agent>\n"
        )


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
