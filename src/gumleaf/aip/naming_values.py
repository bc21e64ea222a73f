"""Values of earlier revisions that name a hidden file. They go with it, since only that name has closed them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from gumleaf.aip.earlier_values import listing_of
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.metadata import describing, editing
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.file_descriptions import Subjects, described
from gumleaf.metadata.mets import Mets
from gumleaf.model.deletions import Deletion
from gumleaf.model.fields import Fields
from gumleaf.model.records import Record


def found(reader: Reader, commits: Iterable[Commit], counts: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each after the path that it describes, which is empty for the whole."""
    for commit in {(one.version, one.files["mets.xml"].sha256): one for one in commits}.values():
        for path, fields in _descriptions(reader.mets(commit), listing_of(reader, commit)):
            yield from ((path, value) for value in chain(*fields.values()) if counts(value))


def mets_without(reader: Reader, commit: Commit, deletion: Deletion) -> Mets | None:
    """None if it has none of them."""
    document, listing = reader.mets(commit), listing_of(reader, commit)
    changes = ((path, _changes(fields, deletion)) for path, fields in _descriptions(document, listing))
    if not (wanted := {path: fields for path, fields in changes if fields}):
        return None
    if of_the_whole := wanted.pop("", None):
        document = temporary_mets(editing.with_fields(document, of_the_whole), "mets.xml")
    chunks = describing.with_descriptions(document, listing, wanted) if wanted else None
    return temporary_mets(chunks, "mets.xml") if chunks else document


def record_without(made: Record, deletion: Deletion) -> Record:
    if not (made.given and (changes := _changes(made.given.fields, deletion))):
        return made
    return made.model_copy(update={"given": made.given.model_copy(update={"fields": made.given.fields | changes})})


def _changes(fields: Fields, deletion: Deletion) -> Fields:
    touched = (name for name, values in fields.items() if any(map(deletion.erases_value, values)))
    return {name: [value for value in fields[name] if not deletion.erases_value(value)] for name in touched}


def _descriptions(document: Mets, listing: describing.Listing) -> Iterator[tuple[str, Fields]]:
    yield "", the_whole(document).fields
    yield from described(document, Subjects(document, listing.path_at))
