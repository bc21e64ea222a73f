"""Writes tokens as XML again, and changes a document on the way."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain

from lxml import etree

from gumleaf.base.streams import coalesced
from gumleaf.metadata.document import Document, Part, Token
from gumleaf.metadata.xml import XLINK, Element, M, escape

Namespaces = Mapping[str | None, str]
_XML = "http://www.w3.org/XML/1998/namespace"
_TEXT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


def serialised(tokens: Iterable[Token], in_scope: Namespaces) -> Iterator[str]:
    """`in_scope` has the namespaces that are declared where the result will stand."""
    open_elements: list[tuple[str, Namespaces]] = [("", in_scope)]
    for token in tokens:
        if token[0] == "text":
            yield token[1].translate(_TEXT_ESCAPES)
        elif token[0] == "start":
            element, namespaces = token[1], token[1].nsmap
            name = str(element.tag).rpartition("}")[2]
            name = f"{element.prefix}:{name}" if element.prefix else name
            attributes = "".join([f' {_prefixed(key, namespaces)}="{escape(value)}"' for key, value in element.items()])
            yield f"<{name}{_declarations(namespaces, open_elements[-1][1])}{attributes}>"
            open_elements.append((name, namespaces))
        elif token[0] == "end":
            yield f"</{open_elements.pop()[0]}>"
        else:
            yield _whole(token[1], open_elements[-1][1])


def _whole(element: Element, in_scope: Namespaces) -> str:
    """lxml declares every namespace again in the first tag. Within a value, it escapes both `>` and `"`."""
    text = etree.tostring(element, encoding="unicode", with_tail=False)
    if not isinstance(element.tag, str):
        return text
    first, _, rest = text.partition(">")
    for prefix, uri in in_scope.items():
        first = first.replace(f' xmlns:{prefix}="{uri}"' if prefix else f' xmlns="{uri}"', "")
    return f"{first}>{rest}"


def rewritten(document: Document, edit: Callable[[Part], None]) -> Iterator[bytes]:
    """The document in UTF-8, after `edit` has changed each of its parts."""
    if document.is_small:  # libxml2 writes a whole tree many times as fast.
        edit(part := next(document.fresh_parts()))
        return iter([etree.tostring(part.root.getroottree(), encoding="UTF-8", xml_declaration=True)])
    return as_document(document.tokens(edit))


def as_document(tokens: Iterable[Token]) -> Iterator[bytes]:
    pieces = chain(['<?xml version="1.0" encoding="UTF-8"?>\n'], serialised(tokens, {}))
    return coalesced(piece.encode() for piece in pieces)


def insert(part: Part, parent: Element, element: Element, after: Collection[str]) -> bool:
    """Before the first child whose tag is not among `after`. False if that place comes in a later part."""
    following = next((child for child in parent.iterchildren("{*}*") if child.tag not in after), None)
    if following is not None:
        following.addprevious(element)
    elif parent not in part.unfinished:
        parent.append(element)
    return following is not None or parent not in part.unfinished


def wrapped(parent: Element, tag: str, attributes: dict[str, str], within: Iterable[Token] = ()) -> Iterator[Token]:
    """A new element of a METS, with the namespaces of the place where it will stand."""
    namespaces = parent.nsmap if XLINK in parent.nsmap.values() else {**parent.nsmap, "xlink": XLINK}
    element = etree.Element(f"{M}{tag}", attributes, namespaces)
    yield "start", element
    yield from within
    yield "end", element


def _declarations(own: Namespaces, outer: Namespaces) -> str:
    if own == outer:
        return ""
    changed = {prefix: uri for prefix, uri in {None: "", **own}.items() if outer.get(prefix, "") != uri}
    return "".join(f' xmlns{f":{prefix}" if prefix else ""}="{escape(uri)}"' for prefix, uri in changed.items())


def _prefixed(key: str, namespaces: Namespaces) -> str:
    if not key.startswith("{"):
        return key
    uri, _, name = key[1:].partition("}")
    prefix = "xml" if uri == _XML else next(prefix for prefix, bound in namespaces.items() if prefix and bound == uri)
    return f"{prefix}:{name}"
