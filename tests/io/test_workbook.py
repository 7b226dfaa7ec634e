"""xlsx, xls and ods workbooks."""

import datetime as dt
import io
import re
import struct
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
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


def edited(content, change, part="sheet1.xml"):
    source, out = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, change(source.read(name)) if name.endswith(part) else source.read(name))
    return out.getvalue()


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
        ["7", "0,5", "1970-01-04", 3.5],
        ["Total", 0.75, None, 7.5],
    ]
    found = read(workbook(Data=rows), categorical="code")
    assert found.column.labels == ("007", "7")
    assert found.rows == [[0, 0.125, 108_000, 1.5], [1, 0.125, 172_800, 2.5], [1, 0.5, 259_200, 3.5]]


def test_a_typed_number_among_percentages_in_text(read):
    def shares(typed):
        cells = [typed, *(f"{share}%" for share in range(10, 20))]
        return read(workbook(Data=[["share", "y"], *([cell, i / 7] for i, cell in enumerate(cells))])).first

    assert shares(0.125)[:2] == [0.125, 0.1]
    np.testing.assert_array_equal(shares(12.5)[:2], [np.nan, 0.1])  # and not 1,250%


def hourly(hours, form):
    """A workbook whose first column is formatted as times."""
    if form == "ods":
        cell = '<table:table-cell office:value-type="time" office:time-value="PT{:02}H00M00S"/>'
        return ods([["at", "y"], *([cell.format(hour), hour / 7] for hour in hours)])
    if form == "xls":
        book = xlwt.Workbook()
        sheet, style = book.add_sheet("One"), xlwt.easyxf(num_format_str="hh:mm")
        for i, row in enumerate([["at", "y"], *([hour / 24, hour / 7] for hour in hours)]):
            sheet.write(i, 0, row[0], style)
            sheet.write(i, 1, row[1])
        return stored(book)
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "date_1904": form == "1904"}) as book:
        sheet = book.add_worksheet()
        style = book.add_format({"num_format": "[h]:mm" if form == "elapsed" else "hh:mm"})
        sheet.write_column(0, 0, ["at", *(hour / 24 for hour in hours)], style)
        sheet.write_column(0, 1, ["y", *(hour / 7 for hour in hours)])
    return out.getvalue()


@pytest.mark.parametrize("form", ["xlsx", "1904", "elapsed", "xls", "ods"])
@pytest.mark.parametrize("last", [24, 60])
def test_times_of_24_hours_and_more(read, match, form, last):
    hours = range(1, last + 1)
    found = read(hourly(hours, form))
    assert found.first == match(hourly(hours, form), found.schema).first == [3600 * hour for hour in hours]
    assert found.column.clock == (last == 24 and form != "elapsed")


@pytest.mark.parametrize("error", [b"#N/A", b"#SPILL!", b"#NOVEL!"])
def test_an_error_is_a_missing_value(read, error):
    content = plain_xlsx([["a", "y"], [1, 0.5], ["#N/A", 0.7], [2, 0.9]])
    np.testing.assert_array_equal(
        read(edited(content, lambda xml: xml.replace(b"#N/A", error))).first, [1, np.nan, 2]
    )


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


DOUBLED = [["a", "twice", "y"], *([i / 2, f"=A{i + 2}*2", i / 7] for i in range(12))]
UNCALCULATED = r"row 2, column 2 \(twice\): this formula has no computed value"
REWRITES = {
    "as written": lambda xml: xml,
    "prefixed": lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    "indented": lambda xml: re.sub(rb"(<[cfv][ >]|</c>)", rb"\n  \1", xml),
    "without places": lambda xml: re.sub(rb' r="\w+"', b"", xml),
}


def with_results(count):
    def give(sheet):
        for i in range(12 - count, 12):
            sheet.write_formula(i + 1, 1, DOUBLED[i + 1][1], None, i)

    return workbook(give, Data=DOUBLED)


@pytest.mark.parametrize("rewrite", REWRITES)
def test_uncalculated_formulas_in_any_xml(read, rewrite):
    for content in (plain_xlsx(DOUBLED), with_results(0), with_results(1)):
        with pytest.raises(DataError, match=UNCALCULATED):
            read(edited(content, REWRITES[rewrite]))
    assert read(edited(with_results(12), REWRITES[rewrite])).inputs[:, 1].tolist() == list(range(12))


def test_a_value_in_another_column_vouches_for_no_zeros(read):
    def give(sheet):
        for i in range(1, 13):
            sheet.write_formula(i, 2, f"=A{i + 1}/7", None, i / 7)

    with pytest.raises(DataError, match=UNCALCULATED):
        read(workbook(give, Data=DOUBLED))


def test_zeros_that_a_spreadsheet_calculated(read):
    content = edited(with_results(1), lambda xml: xml.replace(b'fullCalcOnLoad="1"', b""), "workbook.xml")
    assert read(content).inputs[:, 1].tolist() == [0] * 11 + [11]


def in_mini_stream(records):
    """An xls file as libraries write a short one: in sectors of 64 bytes, within the root entry's stream."""
    end, count = 0xFFFFFFFE, -(-len(records) // 64)

    def sector(*numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(512, b"\xff")

    def entry(name, kind, child, start, size):
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, -1, child, start, size)
        return struct.pack("<64sHBBiii36xIQ", *fields)

    fields = (bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, 1, 1, 4096, 2, 1, end, 0, 0)
    header = struct.pack("<8s16x5H10xII4x6I", *fields).ljust(512, b"\xff")
    entries = entry("Root Entry", 5, 1, 3, 4096) + entry("Workbook", 2, -1, 0, len(records))
    links, mini_links = sector(end - 1, end, end, *range(4, 11), end), sector(*range(1, count), end)
    return header + links + entries.ljust(512, b"\0") + mini_links + records.ljust(4096, b"\0")


@pytest.mark.parametrize("short", [False, True])
def test_uncalculated_formulas_in_xls(read, short):
    book = xlwt.Workbook()
    book.add_sheet("Notes").write(0, 0, xlwt.Formula("1+1"))
    sheet = book.add_sheet("Data")
    for i, row in enumerate(DOUBLED):
        for j, cell in enumerate(row):
            sheet.write(i, j, xlwt.Formula(cell[1:]) if str(cell).startswith("=") else cell)
    blanks = in_mini_stream(book.get_biff_data()) if short else stored(book)
    blank = b"\x03\0\0\0\0\0\xff\xff"
    for content in (blanks, blanks.replace(blank, bytes(8))):
        with pytest.raises(DataError, match=UNCALCULATED):
            read(content)
        assert read(content, ignore="twice").names == ["a", "y"]
    calculated = blanks.replace(blank, struct.pack("<d", 2.5), 9)  # the other results are empty texts
    np.testing.assert_array_equal(read(calculated).inputs[:12, 1], [2.5] * 8 + [np.nan] * 4)


def test_workbooks_past_the_limits(read, monkeypatch):
    far = '<table:table-cell table:number-columns-repeated="90000000"/>'
    for content in (workbook(Data=[["a", "y"], *[[]] * 9000, [None] * 9000 + [1]]), ods([[far, 1]])):
        with pytest.raises(DataError, match="spans over"):
            read(content)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to over"):
        read(workbook(Data=[["a", "y"], [1, 2]]))
