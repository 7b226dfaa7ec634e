"""Delimited text, as people save it."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.text import lines
from deltarule.io.text.dialect import leading_records

pytestmark = pytest.mark.usefixtures("either_parser")

BODY = "1.5,red,10\n-2.25,grün,20.5\n3,red,30\n4,grün,1040\n"
CLEAN = "size,colour,price\n" + BODY
ROWS = [[1.5, 1, 10], [-2.25, 0, 20.5], [3, 1, 30], [4, 0, 1040]]
SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "doubled tab": CLEAN.replace(",", "\t").replace("3\t", "3\t\t"),
    "space after comma": CLEAN.replace(",", ", "),
    "space before comma": CLEAN.replace(",", " ,"),
    "quoted after space": CLEAN.replace(",red", ', "red"'),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("-2.25", '"-2,25"')
    .replace("20.5", '"20,5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1040", "1.040"),
    "thousands commas": CLEAN.replace("1040", '"1,040"'),
    "currency": CLEAN.replace("1040", '"€1,040.00"').replace("20.5", "20.5 €"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "fortran": CLEAN.replace("1.5", "0.15D+01"),
    "typographic minus": CLEAN.replace("-", "−"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "dos": CLEAN + "\x1a",
    "no last line end": CLEAN[:-1],
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 little, no bom": CLEAN.encode("utf-16-le"),
    "utf-16 big, no bom": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Sales report,,\n,,\n" + CLEAN,
    "bare title": "Sales, by colour\n\n" + CLEAN,
    "comments": "# made in May\n# by hand, mostly\n" + CLEAN.replace("3,red", "# checked\n3,red"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": "size,colour,price\nm,,EUR\n" + BODY,
    "units for every column": "size,colour,price\n[m],[-],[EUR]\n" + BODY,
    "dashes for units": "size,colour,price\n-,,-\n" + BODY,
    "group names": "Item,,Sale\n" + CLEAN,
    "totals": CLEAN + "Total,,1100.5\n",
    "a total beside a mean": CLEAN + "1.56,Total,1100.5\n",
    "a comment saved by a spreadsheet": CLEAN.replace("3,red", "# checked,,\n3,red"),
    "empty rows": CLEAN.replace("\n3,", "\n\n,,\n  \n3,") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": "size,colour,price\n" + BODY.replace("\n", ",\n"),
    "commented header": "# " + CLEAN,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(read, match, form):
    found = read(FORMS[form])
    assert (found.names, found.rows) == (["size", "colour", "price"], ROWS)
    assert found.schema.inputs[1].labels == ("grün", "red")
    assert match(FORMS[form], read(CLEAN).schema).inputs.tolist() == [row[:2] for row in ROWS]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["x1", "x2", "y1"], 4),
        ("a,b\nx,u\ny,v\nx,v\n", ["a", "b"], 3),
        ("x,u\ny,v\nx,v\ny,u\n", ["x1", "y1"], 4),
        ("t,t,y\n1,2,3\n4,5,7\n", ["t", "t_2", "y"], 2),
        ("size,2019,2020\n1.5,2,3\n4.5,5,7\n", ["size", "2019", "2020"], 2),
        ("400,410,420,fat\n.1,.2,.4,3\n.3,.1,.2,5\n", ["400", "410", "420", "fat"], 2),
        ("0,1,2\n.1,.2,.4\n.3,.1,.2\n", ["0", "1", "2"], 2),
        ("0,1,2\n1,2,3\n2,3,5\n", ["x1", "x2", "y1"], 3),
        (",a,y\n0,.5,1\n1,.7,3\n2,.1,4\n", ["a", "y"], 3),
        ('"a" "y"\n"1" .5 1\n"2" .7 3\n"3" .1 4\n', ["a", "y"], 3),
        ("Some prose\nof 3 or 4 lines\n\nData: a y\n  1 2.5\n  2 4.5\n 3 1.5\n", ["a", "y"], 3),
        ("a,b,y\n,,u\n1,2,v\n3,4,u\n", ["a", "b", "y"], 3),
        ("a,b,y\n-,-,w\n1,2,v\n3,4,u\n", ["a", "b", "y"], 3),
        ("a,b,y\n#1,2,3.5\n#2,3,4.5\n#1,4,1.5\n", ["a", "b", "y"], 3),
        ('a,"b\n(cm)",y\n1,2,3.5\n2,3,4.5\n', ["a", "b (cm)", "y"], 2),
        ("a,b,y\nGood,1,2.5\nPoor,2,3.5\nGood,4,1.5\nAverage,3,1\n", ["a", "b", "y"], 4),
        ("a,y\n1,2\n2,4\n3,6\n", ["a", "y"], 3),
        ("Wind speed  Power\n1.5  2\n2.5  4.5\n", ["Wind speed", "Power"], 2),
        ("a,y\n1,2\n2,4\n3,6\n4,8\n5,10\n15,30\n", ["a", "y"], 6),
    ],
)
def test_header_and_rows_are_told_apart(read, content, names, rows):
    found = read(content)
    assert (found.names, len(found.rows)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no data"),
        ("a,b,c\n", "no rows"),
        ("x\n1\n2\n", "none for the inputs"),
        ("a;y\n77.516;1\n900;2\n", "decimals or thousands"),
        ("a,y\n1,2\na,y\n4,5\n", "line 3, column 2.*header repeated"),
        (CLEAN.replace("3,red,30", "3,30"), "line 4: 2 values where the table has 3"),
        (CLEAN.replace("3,red,30", "3,red"), "line 4: 2 values"),
        (CLEAN.replace("1.5,red,10", "1.5,red"), "line 2: 2 values"),
        (CLEAN.replace("1.5,red,10", "1,5,red,10"), "line 2: 4 values"),
        (CLEAN.replace("3,red,30", "3,red,30,1"), "line 4: 4 values"),
        (CLEAN.replace("\n", ",\n").replace("3,red,30", "3,30"), "line 4: 3 values where the table has 4"),
        (CLEAN.replace("30", "thirty"), r"line 4, column 3 \(price\): 'thirty' is not a number"),
        (CLEAN.replace("1.5,red,10", "n.d.,red,n.d."), "line 2, column 3"),
        (CLEAN.replace("30", "inf"), "line 4, column 3"),
        (CLEAN.replace("30", "3_0"), "line 4, column 3"),
        (CLEAN.replace("3,red", '3,"red'), "line 4: a quote opens"),
        (CLEAN.replace("red", '"red'), "line 2: a quote opens"),
        (SEMICOLONS.replace("20.5", "20,5"), "line 3, column 3.*--decimal"),
        ("a\ty\n1,234\t1\n2,345\t2\n", "decimals or thousands"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 1: 2 names, but line 2 has 3"),
        (
            "w,y\n" + "".join(f"{i}.5 {'kg' if i > 3 else 'g'},{i}\n" for i in range(12)),
            "line 2, column 1.*in kg",
        ),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "not a readable workbook"),
        ('[{"a": 1, "y": 2}]', "is JSON"),
        ("1 1:0.5 2:3\n-1 1:0.7 4:1\n", "LIBSVM"),
        (gzip.compress(b"2 qid:1 1:0.5 2:3\n"), "LIBSVM"),
        ("<html><table><tr><td>1", "XML or HTML"),
        (CLEAN.encode().replace(b"3,red", b"3,r\xe9d"), "line 4: the byte 0xe9 is not text in utf-8"),
        (bytes(range(256)) * 9, "is not text"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("cell", ["three", "about 1.5", "n.d.", "inf"])
@pytest.mark.parametrize("row", [0, 2])
def test_a_stray_cell_in_an_input_loses_only_itself(read, cell, row):
    rows = BODY.splitlines()
    rows[row] = cell + rows[row][rows[row].index(",") :]
    found = read("\n".join(["size,colour,price", *rows]))
    expected = np.array(ROWS)
    expected[row, 0] = np.nan
    np.testing.assert_array_equal(found.rows, expected)
    assert f"in line {row + 2}: {cell!r}" in found.warnings[0]


COLOURS, SHAPES = ["red", "blue", "green"] * 10, ["round", "flat"] * 15
TABLES = {
    "words": {"colour": COLOURS, "shape": SHAPES},
    "units": {
        "town": COLOURS,
        "area": [f"{20 + i}.5 sqm" for i in range(30)],
        "rent": [f"{300 + 7 * i} kr" for i in range(30)],
    },
    "units alone": {
        "100m": [f"{10 + i / 8} s" for i in range(30)],
        "prize": [f"${i + 1}.5M" for i in range(30)],
    },
    "limits": {
        "lead": ["<0.5", 1.5, 2.5, 3.5, 4.5] * 6,
        "rain": ["T", 0.5, 1.5, 2.5, 3.5] * 6,
        "y": np.arange(30) / 7,
    },
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_header_is_found_with_or_without_an_index(read, match, table, separator):
    frame = pd.DataFrame(TABLES[table])
    plain = read(frame.to_csv(index=False, sep=separator))
    assert (plain.names, len(plain.rows)) == (list(frame), 30)
    assert read(frame.to_csv(index=False, header=False, sep=separator)).rows == plain.rows
    for title in ("", "Survey\n"):
        for index in (range(30), np.random.default_rng(0).permutation(300)[:30]):
            content = title + frame.set_axis(index).to_csv(sep=separator)
            found = read(content)
            assert (found.names, found.rows) == (plain.names, plain.rows)
            assert match(content, found.schema).inputs.tolist() == plain.inputs.tolist()


def test_a_first_row_that_lacks_its_first_number_is_no_header(read):
    rows = zip(["", *range(1, 30)], COLOURS, SHAPES, strict=True)
    assert len(read("".join(f"{size},{colour},{shape}\n" for size, colour, shape in rows)).rows) == 30


@pytest.mark.parametrize("inside", ["\n\t\t\t\t", ";;;;", "||||", "\n1 2 3 4 5 6 "])
def test_separators_inside_quotes_are_no_evidence(read, inside):
    rows = (
        f'{colour},"{inside}{shape}",{300 + 7 * i} kr\n'
        for i, (colour, shape) in enumerate(zip(COLOURS, SHAPES, strict=True))
    )
    found = read("town,floor,rent\n" + "".join(rows))
    assert (found.names, len(found.rows)) == (["town", "floor", "rent"], 30)


def test_an_assumed_encoding_is_told_of(read):
    content = "城市,y\n北京,0.5\n上海,1.5\n"
    (note,) = read(content.encode("gbk")).notes
    assert "Windows-1252" in note and "'³ÇÊÐ'" in note and "--encoding" in note
    assert read(content.encode("gbk"), encoding="gbk").notes == read(content).notes == []


def test_cells_of_several_numbers_can_be_labels(read):
    content = "1 2,0.5,1.5\n3 4,0.7,2.5\n1 2,0.9,3.5\n"
    assert read(content, ignore=1).inputs.tolist() == [[0.5], [0.7], [0.9]]
    assert read(content, separator="comma", categorical=1).column.labels == ("1 2", "3 4")


@pytest.mark.parametrize("cell", ["5,NaN", "-1,#IND", "1,#QNAN"])
def test_nan_printed_with_digits_is_missing(read, cell):
    np.testing.assert_array_equal(read(f"a;y\n{cell};1\n2,5;3\n4;5\n").inputs[:, 0], [np.nan, 2.5, 4])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("R$ 12.50", 12.5),
        ("-US$3", -3),
        ("₩900", 900),
        ("7.5 ₽", 7.5),
        (" $-   ", 0),
        ("12,34,567.5", 1234567.5),
    ],
)
def test_amounts_of_money(read, cell, value):
    assert read(f'a,y\n"{cell}",1.5\n2.5,3\n4,5\n').inputs[:, 0].tolist() == [value, 2.5, 4]


SALES = "town,size,price\n" + "".join(f"{'ab'[i % 2]},{i}.5,{i}000\n" for i in range(1, 9))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (SALES + "Totaal,40,36000\n", 8),
        (SALES + "Grand total:,,36000\n", 8),
        (SALES + "SUM,40.01,36001\n", 8),
        (SALES + ",Total,36000\n", 8),
        (SALES + "Total,3,500\n", 9),
        (SALES + ",40,36000\n", 9),
        (SALES + "a,40,36000\n", 9),
        (SALES + "Max,8.5,8000\n", 9),
        ("".join(f"{i}.5 {i}\n" for i in range(1, 9)) + "40 36\n", 9),
    ],
)
@pytest.mark.parametrize("size", [40, 2**20])
def test_totals_must_be_both_headed_and_add_up(read, monkeypatch, content, rows, size):
    monkeypatch.setattr(lines, "CHUNK_BYTES", size)
    found = read(content)
    assert (len(found.rows), any("totals" in note for note in found.warnings)) == (rows, rows == 8)


@pytest.mark.parametrize(
    ("content", "answered", "said"),
    [
        ("tag,a,b\n#7,1,2\n#8,,\n,,\n#9,3,4\n\n\n", 3, "1 empty line or comment left out, such as line 4"),
        ("tag,a,b\nx,1,2\n# see below\n\nx,3,4\n", 2, "2 empty lines or comments left out, such as line 3"),
        ('tag,a,b\n"two\nlines",1,2\nx,3,4\n\n', 2, None),
        ("tag a b\n#00ff00 1 2\n#123456 3 4\n", 2, None),
        ("tag,a,b\nNorth,1,1\nSouth,2,2\nEast,1,4\nMean,4,7\n", 4, None),
    ],
)
def test_every_row_is_answered_and_every_other_line_is_told_of(read, match, content, answered, said):
    found = match(content, read("a,b,y\n1,2,.5\n3,5,.7\n").schema)
    assert len(found.inputs) == answered
    assert [warning for warning in found.warnings if "left out" in warning] == [said] * bool(said)


def test_a_file_of_one_column(read, match):
    schema = read("shade,y\n#ff0000,.5\n#00ff00,.7\ndark red,.9\n").schema
    found = match('shade\n#ff0000\n""\ndark red\n#00ff00\n', schema)
    np.testing.assert_array_equal(found.first, [1, np.nan, 2, 0])
    numbers = match('x\n1\n""\n3\n', read("x,y\n1,.5\n2,.7\n").schema)
    np.testing.assert_array_equal(numbers.first, [1, np.nan, 3])


def test_a_very_long_cell(read):
    long = "word, " * 40_000
    assert read(f'a,y\n"{long}\n.",.5\nb,.7\n').column.labels == ("b", long + ".")
    assert csv.field_size_limit() < len(long)


@pytest.mark.parametrize("separator", [",", "\t", "|"])
def test_quotes_are_read_as_the_csv_module_reads_them(separator):
    random = np.random.default_rng(0)
    for _ in range(500):
        line = "x" + separator + "".join(random.choice(['"', '"', "a", " ", separator], 10)) + '"'
        reader = csv.reader([line + "\n", "\n"], delimiter=separator, skipinitialspace=True)
        cells = next(reader)
        found, broken = leading_records([line], separator)
        assert (found, bool(broken)) == (([(1, cells)], False) if reader.line_num == 1 else ([], True))


def test_new_text_is_read_as_the_training_text_was(read, match):
    schema = read("a\tб\ty\n1.204\tда\t1,5\n2.310\tнет\t2,5\n".encode("cp1251"), encoding="cp1251").schema
    for encoding in ("cp1251", "utf-8", "utf-16"):
        assert match("a\tб\n1.500\tнет\n".encode(encoding), schema).inputs.tolist() == [[1500, 1]]
    assert match("a,б\n1.5,да\n1.500,да\n", schema).first == [1.5, 1.5]  # this one shows its own mark
    with pytest.raises(DataError, match="decimals or thousands"):
        match("a,б\n1.500,да\n", schema)
    assert match([["1.500", "да"], [1.125, "да"]], schema).first == [1500, 1.125]
    points = read("a;y\n1,204;1\n2,310;3\n", decimal="point").schema
    assert match("a;b\n1,500;1\n", points).first == [1500]


def test_missing_values(read):
    found = read("a,b,y\n1,x,1.5\n?,,2.5\nNA,x,3.5\n-,None,4.5\n#DIV/0!,x,5.5\n2,x,\n3,x,-\n")
    np.testing.assert_array_equal(found.inputs.T, [[1, *[np.nan] * 4], [1, np.nan, 1, 0, 1]])
    assert found.notes == ["2 rows with no target left out"]
    assert found.extent.has_missing.all()
    assert found.extent.highest.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("9,9\n1,2.5\n3,4.5\n", {"skip": 1}, [[1, 2.5], [3, 4.5]]),
        ("9,7\n1,2.5\n3,4.5\n", {"header": True}, [[1, 2.5], [3, 4.5]]),
        ("# a y\n1 2.5\n3 4.5\n", {"header": True, "target": "a"}, [[2.5, 1], [4.5, 3]]),
        ("a,u\nb,v\n", {"header": False}, [[0, 0], [1, 1]]),
        ("1:2.5\n3:4.5\n", {"separator": ":"}, [[1, 2.5], [3, 4.5]]),
        ("a\ty\n1,234\t1.5\n2,000\t2\n", {"decimal": "point"}, [[1234, 1.5], [2000, 2]]),
        ("a\ty\n1,234\t1,5\n2,000\t2\n", {"decimal": "comma"}, [[1.234, 1.5], [2, 2]]),
        ("a,y\n1,2.5\n2,-200.0\n3,n.d.\n4,1\n", {"missing": "-200,n.d."}, [[1, 2.5], [4, 1]]),
        ("a,y\nя,2.5\nа,1\n".encode("cp1251"), {"encoding": "cp1251"}, [[1, 2.5], [0, 1]]),
    ],
)
def test_options_override_what_is_inferred(read, content, options, rows):
    assert read(content, **options).rows == rows


def test_an_accent_far_into_a_file_sets_its_encoding(read, cut):
    cut(4096)
    for encoding in ("utf-8", "cp1252"):
        found = read(("a,y\n" + "1,tea\n" * 2000 + "2,café\n").encode(encoding))
        assert found.schema.classes == ("café", "tea")


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 10)
    monkeypatch.setattr(limits, "LINE_BYTES", 2**20)
    monkeypatch.setattr(limits, "GZIP_GRACE_BYTES", 2**20)
    monkeypatch.setattr(limits, "CLASSES", 3)
    for content, message in [
        ("1," * 20 + "1\n", "over 10 columns"),
        ("1 " * 20 + "1\n", "21 columns; the limit"),
        ("a,b\n" + "1" * 2**21, "line 2: longer than the limit"),
        (gzip.compress(b"\n" * 2**24), "times its size"),
        ("a,y\n1,a\n2,b\n3,c\n4,d\n", "over 3 classes"),
    ]:
        with pytest.raises(DataError, match=message):
            read(content)


@pytest.mark.parametrize("mark", [";", "\t", "|"])
def test_decimal_commas_at_both_ends_of_a_row_of_words_are_no_separators(read, mark):
    rows = [f"{k},5;north;flat;oak;{k},25\n" for k in range(1, 9)]
    found = read("".join(["area;town;kind;floor;price\n", *rows]).replace(";", mark))
    assert found.names == ["area", "price"] and found.rows[0] == [1.5, 1.25]


def test_a_replacement_character_is_utf8_like_any_other(read):
    found = read("town,y\n" + "Maracan\ufffd,1.5\nLeeds,2.5\n" * 3)
    assert found.column.labels == ("Leeds", "Maracan\ufffd") and not found.notes
