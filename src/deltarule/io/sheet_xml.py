"""What the workbook library does not tell: a sheet's size before it is loaded, formulas with no value, and
the merged cells of an ods file."""

import io
import re
import zipfile
from xml.etree import ElementTree

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.formulas import Cell, Result, uncalculated

Merge = tuple[Cell, Cell]  # the first cell and the last
Marks = tuple[list[Merge] | None, list[Cell]]  # None where the library knows the merged cells

_REFERENCE = rb"""\sr=["']([A-Z]{1,8})(\d{1,12})["'][^<>/]*>"""
_FORMULA = re.compile(rb"[<:]f[\s>/]")
_TO_CALCULATE = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def survey(content: bytes, label: str) -> dict[str, Marks]:
    """By the sheet's name. A sheet is held as a full rectangle, so one far-off cell would take gigabytes."""
    if not content.startswith(b"PK"):
        return {}  # an xls sheet cannot reach the limit
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            limit = f"the limit of {limits.WORKBOOK_BYTES >> 20} MB"
            raise DataError(f"{label} unpacks to over {limit}; save it as CSV")
        parts = archive.namelist()
        if "content.xml" in parts:
            return _ods(archive, label)
        if "xl/workbook.xml" in parts:
            return _xlsx(archive, label)
        if "xl/workbook.bin" in parts:
            raise DataError(f"{label} is an xlsb workbook; save it as xlsx")
        raise DataError(f"{label} is a zip archive, not a workbook; unpack it, or use gzip")


def _check_span(label: str, cells: int) -> None:
    if cells > limits.WORKBOOK_CELLS:
        limit = f"{limits.WORKBOOK_CELLS:,} cells, which is the limit"
        raise DataError(f"{label} has a sheet that spans over {limit}; save it as CSV")


def _xlsx(archive: zipfile.ZipFile, label: str) -> dict[str, Marks]:
    book = archive.read("xl/workbook.xml")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
    marks: dict[str, Marks] = {}
    for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        path = next((paths.get(link) for key, link in sheet.items() if key.endswith("}id")), None)
        if not path:
            continue
        xml, rows, columns = archive.read(path), 0, 0
        for start in range(0, len(xml), 2**20):
            if cells := re.findall(_REFERENCE, xml[start : start + 2**20 + 200], re.IGNORECASE):
                letters, digits = map(set, zip(*cells, strict=True))
                rows, columns = max(rows, *map(int, digits)), max(columns, *map(_column_number, letters))
            _check_span(label, rows * columns)
        results = _formula_results(xml, label) if _FORMULA.search(xml) else {}
        marks[sheet.attrib["name"]] = None, uncalculated(results, by_library=bool(_TO_CALCULATE.search(book)))
    return marks


def _formula_results(xml: bytes, label: str) -> dict[Cell, Result]:
    results: dict[Cell, Result] = {}
    row_number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if not row.tag.endswith("}row"):
            continue
        namespace = row.tag.removesuffix("row")
        row_number, letters, beyond = int(row.get("r", row_number + 1)), "", 0
        for cell in row:  # one that gives no place follows the one before
            letters, beyond = (
                (place.rstrip("0123456789"), 0) if (place := cell.get("r")) else (letters, beyond + 1)
            )
            if cell.find(f"{namespace}f") is not None:
                column_number = _column_number(letters.encode()) + beyond
                _check_span(label, row_number * column_number)
                results[row_number - 1, column_number - 1] = _result(cell, namespace)
        row.clear()
    return results


def _result(cell: ElementTree.Element, namespace: str) -> Result:
    value = cell.findtext(f"{namespace}v")
    if value is None:
        return "none" if cell.find(f"{namespace}is") is None else "value"
    if not value:
        return "zero or blank" if cell.get("t") == "str" else "none"
    return "zero or blank" if value.strip() in ("0", "0.0") else "value"


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _ods(archive: zipfile.ZipFile, label: str) -> dict[str, Marks]:
    def count(element: ElementTree.Element, what: str) -> int:
        text = element.get(f"{_TABLE}number-{what}", "")
        return int(text) if text.isdecimal() else 1

    marks: dict[str, Marks] = {}
    merged: list[Merge] = []
    uncomputed: list[Cell] = []
    i = width = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table":
            marks[element.get(f"{_TABLE}name", "")] = merged, uncomputed
            merged, uncomputed, i, width = [], [], 0, 0
        elif element.tag == f"{_TABLE}table-row":
            j, next_row = 0, i + count(element, "rows-repeated")
            for cell in element:
                last = i + count(cell, "rows-spanned") - 1, j + count(cell, "columns-spanned") - 1
                merged += [((i, j), last)] * (last != (i, j))
                filled = len(cell) or any(key.endswith("value-type") for key in cell.attrib)
                formula = f"{_TABLE}formula" in cell.attrib
                uncomputed += [(i, j)] * (formula and not filled)
                j += count(cell, "columns-repeated")
                if filled or formula:
                    width = max(width, j)
                    _check_span(label, next_row * width)
            i = next_row
            element.clear()
    return marks
