"""xlsx, xls and ods workbooks."""

import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import pytest
import xlwt
from data.fixtures import workbook

from deltarule.errors import DataError
from deltarule.io import limits

SHOPS = [["shop", "a", "y"], ["north", 1, 0.5], [None, 2, 1.5], ["south", 4, 2.5]]
SHOP_ROWS = [[0, 1, 0.5], [0, 2, 1.5], [1, 4, 2.5]]


def stored(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def plain_xlsx(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return stored(book)


def ods(rows):
    """A cell is a value, or XML of its own."""

    def cell(value):
        if isinstance(value, str) and value.startswith("<"):
            return value
        kind = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {kind}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="One">{body}</table:table></office:spreadsheet>'
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
        )
    return out.getvalue()


def test_sheets(read):
    table = [[], [None, "Prices"], [None, "a", "y"], *([None, i, i / 3] for i in range(20))]
    content = workbook(Notes=[["Exported in May"]], Data=table, Other=[["b", "z"], [1, 1e-12], [2, "?"]])
    found = read(content)
    assert found.names == ["a", "y"]
    assert found.targets[:, 0] == pytest.approx(np.arange(20) / 3, rel=1e-15)
    assert read(content, sheet="other").rows == [[1, 1e-12]]
    with pytest.raises(DataError, match="no sheet 'x'; it has 'Notes'"):
        read(content, sheet="x")
    with pytest.raises(DataError, match=r"row 5, column 2 \(y\)"):
        read(workbook(Data=[[], ["a", "y"], [1, 0.5], [2, 1.5], [3, "soon"], [4, 2.5]]))


def test_merged_cells_fill_their_rows_in_every_format(read):
    def merge(sheet):
        sheet.merge_range(0, 0, 0, 2, "A title across the table")
        sheet.merge_range(2, 0, 3, 0, "north")

    old = xlwt.Workbook()
    sheet = old.add_sheet("One", cell_overwrite_ok=True)
    for i, j in np.ndindex(4, 3):
        sheet.write(i, j, SHOPS[i][j])
    sheet.write_merge(1, 2, 0, 0, "north")
    spanning = '<table:table-cell table:number-rows-spanned="2" '
    spanning += 'office:value-type="string"><text:p>north</text:p></table:table-cell>'
    free = ods([SHOPS[0], [spanning, 1, 0.5], ["<table:covered-table-cell/>", 2, 1.5], SHOPS[3]])
    for content in (workbook(merge, Data=[[], *SHOPS]), stored(old), free):
        found = read(content)
        assert (found.names, found.rows) == (SHOPS[0], SHOP_ROWS)


def test_comments_and_empty_rows_are_told_of(read):
    found = read(workbook(Data=[["a", "y"], [1, 0.5], ["# checked"], [], [2, 0.7]]))
    assert (found.rows, found.warnings) == ([[1, 0.5], [2, 0.7]], ["2 empty rows or comments left out"])


def test_cells_keep_their_types(read):
    rows = [["code", "share", "at", "y"], ["007", 0.125, dt.datetime(1970, 1, 2, 6), 1.5]]
    rows += [
        [7, "12,5%", dt.date(1970, 1, 3), 2.5],
        ["7", "1,5", "1970-01-04", 3.5],
        ["Total", 1.75, None, 7.5],
    ]
    found = read(workbook(Data=rows), categorical="code")
    assert found.column.labels == ("007", "7")
    assert found.rows == [[0, 0.125, 108_000, 1.5], [1, 0.125, 172_800, 2.5], [1, 1.5, 259_200, 3.5]]


@pytest.mark.parametrize("error", [b"#N/A", b"#SPILL!", b"#NOVEL!"])
def test_an_error_is_a_missing_value(read, error):
    source, out = (
        zipfile.ZipFile(io.BytesIO(plain_xlsx([["a", "y"], [1, 0.5], ["#N/A", 0.7], [2, 0.9]]))),
        io.BytesIO(),
    )
    with zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"#N/A", error))
    np.testing.assert_array_equal(read(out.getvalue()).first, [1, np.nan, 2])


def test_a_formula_needs_its_value(read):
    rows = [["a", "y", "twice"], [1, 0.5, "=A2*2"], [2, 0.7, "=A3*2"]]
    bare = '<table:table-cell table:formula="of:=2"/>'
    for content in (plain_xlsx(rows), workbook(Data=rows), ods([rows[0], [1, 0.5, bare], [2, 0.7, bare]])):
        with pytest.raises(DataError, match=r"row 2, column 3 \(twice\): this formula has no computed value"):
            read(content)
        assert read(content, ignore="twice").rows == [[1, 0.5], [2, 0.7]]

    def compute(sheet):
        for i in (1, 2):
            sheet.write_formula(i, 2, rows[i][2], None, 2 * i)

    assert read(workbook(compute, Data=rows), target="y").rows == [[1, 2, 0.5], [2, 4, 0.7]]


def test_workbooks_past_the_limits(read, monkeypatch):
    far = '<table:table-cell table:number-columns-repeated="90000000"/>'
    for content in (workbook(Data=[["a", "y"], *[[]] * 9000, [None] * 9000 + [1]]), ods([[far, 1]])):
        with pytest.raises(DataError, match="spans over"):
            read(content)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to over"):
        read(workbook(Data=[["a", "y"], [1, 2]]))
