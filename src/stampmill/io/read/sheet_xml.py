"""Finds in a workbook what calamine does not tell: its size, formats that pad with zeros, and unsaved formulas."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from stampmill import limits
from stampmill.errors import LimitError

_LITERAL = r'"[^"0]*"|\\[^0]|[- ()]'
_PADDING = re.compile(rf"(?=.*0.*0)(?:0|{_LITERAL})+")
_WIDE_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d[^>/]*>')
_ROW_NUMBER = re.compile(rb'row r="(\d{1,9})"')
# A formula whose result is empty text has t="str".
_UNSAVED_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def unsaved_formulas(archive: zipfile.ZipFile, sheet: str) -> list[tuple[int, int]]:
    """The row and the column of each formula that was never worked out, counted as in `padded_cells`."""
    xml = archive.read(_sheet_part(archive, sheet))
    places = _UNSAVED_FORMULA.findall(xml) if b"</f>" in xml else ()
    return [(int(row), _column_number(letters) - 1) for letters, row in places]


def padded_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Yields each such cell's row, counted from 1, its column, counted from 0, and its format without quoting."""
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
                column = _column_number(element.get("r", "").rstrip("0123456789").encode()) or column + 1
                if format := formats.get(element.get("s", "0")):
                    yield (row, column - 1), format


def _column_number(letters: bytes) -> int:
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


def check_size(archive: zipfile.ZipFile) -> None:
    """calamine holds the rectangle around a sheet's cells in memory, however few of them are filled."""
    parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
    if sum(part.file_size for part in parts) > limits.WORKBOOK_BYTES:
        cause = f"the workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 20} MiB"
        raise LimitError(cause, hint="save the sheet as CSV")
    if sum(_area(archive.read(part)) for part in parts if "worksheets/" in part.filename) > limits.WORKBOOK_CELLS:
        hint = "delete any cell that lies far from the table, or save the sheet as CSV"
        raise LimitError(f"the sheets span more than the limit of {limits.WORKBOOK_CELLS:,} cells", hint=hint)


def _area(xml: bytes) -> int:
    """Counts the cells up to the last row and column that hold a value. A cell with only a style has none."""
    if (last_value := max(xml.rfind(b"v>"), xml.rfind(b"is>"))) < 0:
        return 0
    last_row = _ROW_NUMBER.match(xml, max(0, xml.rfind(b'row r="', 0, last_value)))
    letters = {b"A", *_WIDE_COLUMN.findall(xml)}
    return max(map(_column_number, letters)) * int(last_row[1]) if last_row else 0
