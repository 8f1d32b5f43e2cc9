"""Load JSON and XML files, with the line of any mistake."""

import json
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from trapline.labels.formats.values import read_text
from trapline.labels.photos import DataError

# No XML attribute can have this name.
_LINE = "#line"


def load_json(path: Path) -> Any:
    if not (text := read_text(path).rstrip()):
        raise DataError("it is empty")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if error.pos >= len(text):
            cause = "it ends too soon, as if cut short"
        else:
            near = text[max(error.pos - 15, 0) : error.pos + 15]
            cause = f"look for a stray or missing comma, quote or bracket in {near!r}"
        where = f"line {error.lineno}, column {error.colno}"
        raise DataError(f"{where}: it is not valid JSON; {cause}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields and fields[key] != value:
            raise DataError(f"{key!r} is given twice in one record, with different values")
        fields[key] = value
    return fields


def load_xml(path: Path) -> Element:
    """Return the root. Names are put in lower case, and each element knows its line."""
    parser, tree = expat.ParserCreate(), TreeBuilder()

    def start(tag: str, attributes: dict[str, str]) -> None:
        named = {name.lower(): value for name, value in attributes.items()}
        tree.start(tag.lower(), {**named, _LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler, parser.CharacterDataHandler = start, tree.data
    parser.EndElementHandler = lambda tag: tree.end(tag.lower())
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if cause == expat.errors.XML_ERROR_INVALID_TOKEN:
            cause = "it has a stray & or <, or a letter that was not saved as UTF-8"
        elif cause == expat.errors.XML_ERROR_NO_ELEMENTS:
            cause += ", as if it were cut short"
        where = f"line {error.lineno}, column {error.offset + 1}"
        raise DataError(f"{where}: it is not valid XML: {cause}") from None
    except (LookupError, ValueError):
        raise DataError("line 1: its encoding cannot be read; save it as UTF-8") from None
    return tree.close()


def line_of(element: Element) -> str:
    return f"line {element.attrib[_LINE]}"


def texts_of(element: Element | None) -> dict[str, str]:
    """Return the text of each child, by its tag."""
    return {} if element is None else {one.tag: (one.text or "").strip() for one in element}
