"""The one place that parses XML. A document of any size is read in bounded memory.

A large one is read in parts. The parser's tree grows by a megabyte of input at a time, and what has been shown in one
part is cut off before the next. So each element is shown once, in the document's order and with its ancestors. It has
its whole subtree, or at least the first megabyte of that.
"""

import codecs
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

from attrs import frozen
from lxml import etree

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.streams import read_from_start
from gumleaf.metadata.xml import Element, parser_options

Token = tuple[Literal["start", "end", "aside"], Element] | tuple[Literal["text"], str]
"""An `aside` is a comment, a processing instruction, or a whole element that nobody need look into."""

_PART_BYTES = 1 << 20
# The parser holds these whole, so they are what could still make it grow.
_MAX_TAG_BYTES = 16 << 20
_MAX_NAMES = 1_000_000
_SCHEMA_ERRORS = range(etree.ErrorTypes.SCHEMAV_NOROOT, etree.ErrorTypes.SCHEMAV_MISC + 1)


@frozen
class Part:
    root: Element
    continued: Collection[Element] = ()
    """Large elements that an earlier part has shown. They now hold only what is new."""
    unfinished: Collection[Element] = ()
    """Large elements that go on in the next part. Nothing may be appended to them."""
    pending: Element | None = None
    """The parser is still within this small element, which is left for a later part."""

    def iter(self, *tags: str, below: Element | None = None) -> Iterator[Element]:
        """The elements with these tags that are new in this part."""
        first_pending = next(self.pending.iter(*tags), None) if self.pending is not None else None
        for element in (self.root if below is None else below).iter(*tags):
            if element is first_pending:
                return
            if element not in self.continued:
                yield element

    def with_continued(self, *tags: str) -> Iterator[Element]:
        """The same, and the large elements with these tags that go on in this part."""
        yield from (element for element in self.continued if element.tag in tags)
        yield from self.iter(*tags)

    def is_whole(self, element: Element) -> bool:
        return element not in self.continued and element not in self.unfinished

    def tokens(self, top: Element, is_aside: Callable[[Element], bool] | None = None) -> Iterator[Token]:
        aside = None
        for event, element in (walk := etree.iterwalk(top, events=("start", "end", "comment", "pi"))):
            if element is self.pending or (event == "end" and element in self.unfinished):
                return
            if event == "start" and is_aside and self.is_whole(element) and is_aside(element):
                aside, text = element, None
                walk.skip_subtree()
            elif event == "start":
                if element not in self.continued:
                    yield "start", element
                text = element.text
            else:
                yield ("end", element) if event == "end" and element is not aside else ("aside", element)
                text = None if element is top else element.tail
            if text:
                yield "text", text


class Document:
    def __init__(self, file: str | Path | IO[bytes], name: str, *, is_stored: bool = False) -> None:
        """`name` is for messages. What `is_stored` was within the limits of its day, and is held to none."""
        self._file, self.name, self._is_stored = file, name, is_stored
        self.is_small = os.stat(file if isinstance(file, str | Path) else file.fileno()).st_size <= 2 * _PART_BYTES
        self._whole: Part | None = None

    def parts(self) -> Iterator[Part]:
        """For reading. Raises a ContentError where the XML is not well-formed."""
        if not self.is_small:
            return self.fresh_parts()
        self._whole = self._whole or next(self.fresh_parts())
        return iter([self._whole])

    def fresh_parts(self, schema: etree.XMLSchema | None = None) -> Iterator[Part]:
        """Parsed anew, so that the caller may change them."""
        try:
            with self._opened() as stream:
                for part in self._parsed(stream.fileno(), schema):
                    self._refuse_entities(part.root)
                    yield self.prepared(part)
        except etree.XMLSyntaxError as error:
            raise self._malformed(error) from None

    def prepared(self, part: Part) -> Part:
        """For a kind of document that is to be read under other names."""
        return part

    def subtrees(self, select: Callable[[Part], Iterable[Element]]) -> Iterator[tuple[Element, Iterator[Token]]]:
        """Each selected element with its tokens, through as many parts as it takes. None may lie within another."""
        parts = self.fresh_parts()
        part: Part | None = next(parts)

        def tokens(top: Element) -> Iterator[Token]:
            nonlocal part
            while part:
                yield from part.tokens(top)
                if top not in part.unfinished:
                    return
                part = next(parts)

        while selected_from := part:
            for element in list(select(selected_from)):
                yield element, (walk := tokens(element))
                deque(walk, maxlen=0)
            if part is selected_from:
                part = next(parts, None)

    def tokens(
        self, edit: Callable[[Part], None] | None = None, is_aside: Callable[[Element], bool] | None = None
    ) -> Iterator[Token]:
        """Of the whole document. `edit` may change each part first."""
        for part in self.fresh_parts():
            if edit:
                edit(part)
            if part.root not in part.continued:
                yield from (("aside", before) for before in reversed(list(part.root.itersiblings(preceding=True))))
            yield from part.tokens(part.root, is_aside)
            if not part.unfinished:
                yield from (("aside", after) for after in part.root.itersiblings())

    def chunks(self) -> Iterator[bytes]:
        """Its bytes as they are."""
        with self._opened() as stream:
            yield from read_from_start(stream.fileno(), _PART_BYTES)

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        return open(self._file, "rb") if isinstance(self._file, str | Path) else nullcontext(self._file)

    def is_well_formed(self) -> bool:
        try:
            deque(self.parts(), maxlen=0)
        except ContentError:
            return False
        return True

    def _parsed(self, descriptor: int, schema: etree.XMLSchema | None) -> Iterator[Part]:
        if self.is_small:
            yield Part(
                etree.fromstring(
                    b"".join(read_from_start(descriptor, _PART_BYTES)), etree.XMLParser(**parser_options())
                )
            )
            return
        names_before = etree.memory_debugger.dict_size()  # type: ignore[attr-defined]
        parser = _pull_parser(descriptor, tag=self._root_tag(descriptor), schema=schema)
        root: Element | None = None
        continued: list[Element] = []
        last_chain: set[Element] = set()
        stalled = 0
        for chunk in read_from_start(descriptor, _PART_BYTES):
            _feed(parser, chunk)
            for _, element in parser.read_events():
                root = element if root is None else root
            if root is None:
                continue
            unfinished, pending = _open_elements(root, last_chain)
            has_news = pending is not None or unfinished != continued or _has_content(unfinished[-1])
            stalled = 0 if has_news else stalled + len(chunk)
            self._require_within_limits(stalled, etree.memory_debugger.dict_size() - names_before)  # type: ignore[attr-defined]
            if schema:
                _raise_first(parser.feed_error_log.filter_from_errors())
            last_chain = set(_last_children(root))
            yield Part(root, set(continued), set(unfinished), pending)
            for element, kept in zip(unfinished, [*unfinished[1:], pending], strict=True):
                # All of the text goes, so the parser starts a new node and never appends to one that was changed.
                element.text = None
                del element[: None if kept is None else -1]
            continued = unfinished
        yield Part(parser.close(), set(continued))

    def _root_tag(self, descriptor: int) -> str:
        """Knowing it spares an event for every other element."""
        parser = _pull_parser(descriptor)
        for number, chunk in enumerate(read_from_start(descriptor, 4096)):
            self._require_within_limits(number * 4096, 0)
            _feed(parser, chunk)
            for _, element in parser.read_events():
                return str(element.tag)
        return str(parser.close().tag)

    def _require_within_limits(self, tag_bytes: int, names: int) -> None:
        if self._is_stored:
            return
        if tag_bytes > _MAX_TAG_BYTES:
            message = f"One tag, comment or CDATA section may have {_MAX_TAG_BYTES >> 20} MiB. Put such data in a file."
            raise rejection(Code.METS_TOO_LARGE, message, self.name)
        if names > _MAX_NAMES:
            message = (
                f"XML may have {_MAX_NAMES:,} different names of elements and attributes. Put such data in a file."
            )
            raise rejection(Code.METS_TOO_LARGE, message, self.name)

    def _refuse_entities(self, root: Element) -> None:
        dtd = root.getroottree().docinfo.internalDTD
        if dtd is not None and any(True for _ in chain(dtd.iterentities(), root.iter(etree.Entity))):
            raise self._entities()

    def _entities(self) -> ContentError:
        message = "XML entities are never expanded. Write the text out and drop the DOCTYPE."
        return rejection(Code.XML_ENTITIES, message, self.name)

    def _malformed(self, error: etree.XMLSyntaxError) -> ContentError:
        if any(words in error.msg for words in ("amplification", "external entity", "entity reference loop")):
            return self._entities()
        if (error.code or 0) in _SCHEMA_ERRORS:
            return rejection(Code.SCHEMA_INVALID, f"{error.msg} Correct the METS.", self.name)
        line, column = error.position
        cause = error.msg.partition(", line ")[0].strip()
        message = f"Not well-formed XML at line {line}, column {column}: {cause}. Correct it and send it again."
        return rejection(Code.XML_MALFORMED, message, self.name)


def _pull_parser(descriptor: int, **options: Any) -> etree.XMLPullParser:
    """Unlike lxml's other parser, this one does not know the byte-order mark of UTF-32."""
    is_utf_32 = os.pread(descriptor, 4, 0) in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
    return etree.XMLPullParser(("start",), encoding="UTF-32" if is_utf_32 else None, **options, **parser_options())


def _feed(parser: etree.XMLPullParser, chunk: bytes) -> None:
    """Left alone, lxml would pass over an undefined entity, and take the next chunk for a new document."""
    parser.feed(chunk)
    _raise_first(parser.feed_error_log.filter_from_fatals())


def _raise_first(errors: "Iterable[etree._LogEntry]") -> None:
    for error in errors:
        raise etree.XMLSyntaxError(error.message, error.type, error.line, error.column)


def _last_children(root: Element) -> Iterator[Element]:
    """The elements that the parser may be within. One that text follows is over."""
    element = root
    while True:
        yield element
        last = next(element.iterchildren(reversed=True), None)
        if last is None or last.tail or not isinstance(last.tag, str):
            return
        element = last


def _open_elements(root: Element, last_chain: set[Element]) -> tuple[list[Element], Element | None]:
    """Those that were open a whole part ago, and so are large; and the first below them that was not."""
    large = [root]
    for element in islice(_last_children(root), 1, None):
        if element not in last_chain:
            return large, element
        large.append(element)
    return large, None


def _has_content(element: Element) -> bool:
    return element.text is not None or next(iter(element), None) is not None
