"""The page of the JSON in storage, from the classes that are written there."""

import inspect
from collections.abc import Iterator

from gumleaf.model import deletions, files, findings, records
from tools.reference.attributes import explanations
from tools.reference.markdown import prose, table
from tools.reference.results import linked

_OPENING = """# Records in storage

These are the keys of the JSON in the [storage format](../programmers/storage.md). The first class under each heading is
the record, and the others lie within it."""
_RECORDS: dict[str, tuple[type, ...]] = {
    "record.json": (records.Record, records.Event, records.GivenFields),
    "files.jsonl": (files.FileRecord, files.Format, files.Validation, files.Derivation, files.Original),
    "findings.jsonl": (findings.Finding,),
    "Requests for deletion": (deletions.Deletion, deletions.Term),
}
_NO_KEYS = ("special", "is_literal")
"""`aip/file_list.py` writes other keys in their place."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    for heading, kinds in _RECORDS.items():
        yield f"## {heading}"
        for kind in kinds:
            yield f"### {kind.__name__}"
            # A named tuple without a docstring is given its signature as one.
            if (own := vars(kind).get("__doc__")) and not own.startswith(f"{kind.__name__}("):
                yield prose(own)
            meanings, types = explanations(kind), inspect.get_annotations(kind)
            rows = ((f"`{key}`", linked(types[key]), prose(meanings.get(key))) for key in types if key not in _NO_KEYS)
            yield table(["Key", "Type", "Meaning"], rows)
