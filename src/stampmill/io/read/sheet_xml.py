"""Finds in a sheet what calamine does not give: formats that pad a number with zeros, and formulas with no result."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

_LITERAL = r'"[^"0]*"|\\[^0]|[- ()]'
_PADDING = re.compile(rf"(?=.*0.*0)(?:0|{_LITERAL})+")
_CELL = re.compile(r"([A-Z]+)(\d+)")
# A formula whose result is empty text has t="str".
_UNSAVED_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def unsaved_formulas(file: IO[bytes], sheet: str) -> list[tuple[int, int]]:
    """The row and the column of each formula that was never worked out, counted as in `padded_cells`."""
    with zipfile.ZipFile(file) as archive:
        xml = archive.read(_sheet_part(archive, sheet))
    places = _UNSAVED_FORMULA.findall(xml) if b"</f>" in xml else ()
    return [(int(row), column_number(letters) - 1) for letters, row in places]


def padded_cells(file: IO[bytes], sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yields each such cell's row, counted from 1, its column, counted from 0, and its format without quoting."""
    with zipfile.ZipFile(file) as archive:
        if not (formats := _padding_styles(archive)):
            return
        row = column = 0
        with archive.open(_sheet_part(archive, sheet)) as part:
            for event, element in ElementTree.iterparse(part, ("start", "end")):
                tag = element.tag.rpartition("}")[2]
                if event == "end":
                    element.clear()
                elif tag == "row":  # a row or a cell that gives no position follows the one before it
                    row, column = int(element.get("r", row + 1)), 0
                elif tag == "c":
                    place = _CELL.fullmatch(element.get("r", ""))
                    column = column_number(place[1].encode()) if place else column + 1
                    if format := formats.get(element.get("s", "0")):
                        yield row, column - 1, format


def column_number(letters: bytes) -> int:
    """Column A is 1."""
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def padded(number: int, format: str) -> str:
    """Puts a digit in place of each zero of the format. The first place takes any digits that are left over."""
    places = format.count("0")
    digits = str(abs(number)).zfill(places)
    first = len(digits) - places + 1
    fillings = iter([digits[:first], *digits[first:]])
    return "-" * (number < 0) + re.sub("0", lambda _: next(fillings), format)


def _padding_styles(archive: zipfile.ZipFile) -> dict[str, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = (codes.get(style.get("numFmtId"), "").removesuffix(";@") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        str(index): re.sub(r'\\(.)|"([^"]*)"', r"\1\2", code)
        for index, code in enumerate(used)
        if _PADDING.fullmatch(code)
    }


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    ids = {sheet.get("name"): value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    return posixpath.normpath(posixpath.join("/xl", targets[ids[name]])).lstrip("/")
