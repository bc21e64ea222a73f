"""A commit's `curation.xml`. A commit of format 2 that has none is of an asset in no collection, never restricted."""

import weakref
from collections.abc import Iterable, Iterator

from gumleaf.aip.history import CURATION, Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base import spill
from gumleaf.base.streams import read_from_start, sha256
from gumleaf.metadata import curation as as_xml
from gumleaf.model.curation import Curation
from gumleaf.storage.commits import Payload


class Written:
    """Bytes in a temporary file, to be stored."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._file = spill.temporary_file()
        weakref.finalize(self, self._file.close)
        self._digest = sha256(self._kept(chunks))
        self._file.flush()
        self.size = self._file.tell()

    def _kept(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._file.write(chunk)
            yield chunk

    def chunks(self) -> Iterator[bytes]:
        yield from read_from_start(self._file.fileno(), 1 << 20)

    def matches(self, stored: Iterable[bytes]) -> bool:
        return sha256(stored) == self._digest


def payloads(curation: Curation) -> dict[str, Payload]:
    return {} if curation.is_empty else {CURATION: Written(as_xml.dump(curation))}


def read(reader: Reader, commit: Commit) -> Curation:
    if CURATION not in commit.files:
        return Curation()
    return as_xml.load(reader.fetch(commit.files[CURATION], lambda chunks: temporary_mets(chunks, CURATION)))
