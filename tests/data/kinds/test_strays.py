"""A stray cell in an input loses only itself."""

import numpy as np
import pandas as pd
import pytest
from data.fixtures import beside, csv

import deltarule
from deltarule import DataError, DataWarning

NUMBERS = [round(1 + k * 0.37, 2) for k in range(100)]


def with_cells(**at):
    return [at.get(f"row{k}", number) for k, number in enumerate(NUMBERS)]


def test_lone_strays_are_missing_and_are_counted(read, either_parser):
    found = read(beside("q", with_cells(row3="136A", row9="499 - 585", row50="inf", row70="see note")))
    np.testing.assert_array_equal(
        found.first, with_cells(**dict.fromkeys(["row3", "row9", "row50", "row70"], np.nan))
    )
    assert found.warnings == [
        "q: 4 cells unlike the other numbers read as missing, first in lines 5, 11, 52: "
        "'136A', '499 - 585', 'inf'"
    ]


@pytest.mark.parametrize("size", [400, 2**20])
def test_a_recurring_word_is_a_label_beside_the_numbers(read, match, cut, size):
    cut(size)
    found = read(beside("q", [*NUMBERS, "T", "t", "T ", "T", "<1", "<1", "<1"]))
    words = dict(found.column.words)
    assert list(words) == ["<1", "T"] and not set(words.values()) & set(NUMBERS)
    assert found.first == NUMBERS + [words["T"]] * 4 + [words["<1"]] * 3
    assert words["<1"] == pytest.approx(1, abs=1e-5) and min(NUMBERS) < words["T"] < max(NUMBERS)
    assert match("q,x\nT,1\n", found.schema).first == [words["T"]]


@pytest.mark.parametrize("method", ["auto", "adam"])
def test_the_model_learns_what_a_word_means(method):
    rng = np.random.default_rng(0)
    rain = rng.uniform(0, 10, 400).round(2).astype(object)
    y = np.array(rain, float)
    rain[:40], y[:40], rain[40:80], y[40:80] = "T", -20, "storm", 40
    model = deltarule.train(pd.DataFrame({"rain": rain, "y": y}), method=method)
    found = model.predict(pd.DataFrame({"rain": ["T", "storm", "5", "1"]}))
    np.testing.assert_allclose(found, [-20, 40, 5, 1], atol=1.5)


def test_with_no_clear_majority_a_column_is_categorical(read):
    found = read(beside("q", ["1", "2", "3", "few", "many"] * 10))
    assert found.column.labels == ("1", "2", "3", "few", "many")


@pytest.mark.parametrize("pattern", ["{}s", "{} CR", "${} CR", "{}A"])
def test_a_mark_on_some_numbers_is_never_dropped(read, pattern):
    found = read(
        beside("q", [number if k % 4 else pattern.format(number) for k, number in enumerate(NUMBERS)])
    )
    np.testing.assert_array_equal(
        found.first, [number if k % 4 else np.nan for k, number in enumerate(NUMBERS)]
    )


def test_a_few_whole_numbers_among_many_other_values_are_labels(read):
    lines = [str(line) for line in range(1, 7)] * 8 + [f"{a} and {a + 1}" for a in range(1, 9)]
    assert read(beside("q", lines)).column.kind == "category"
    assert read(beside("q", lines[:-6])).column.kind == "number"


def test_new_data_may_have_strays_only_where_training_had_some(read, match):
    schema = read(csv(q=with_cells(row3="oops"), r=NUMBERS, y=NUMBERS)).schema
    found = match("q,r\nother,1\n", schema)
    assert np.isnan(found.first[0]) and "in line 2: 'other'" in found.warnings[0]
    with pytest.raises(DataError, match=r"line 2, column 2 \(r\): 'other' is not a number"):
        match("q,r\n1,other\n", schema)


def test_a_stray_word_does_not_let_another_unit_in(read, match):
    schema = read(beside("q", [f"${number}" for number in NUMBERS] + ["call"])).schema
    with pytest.raises(DataError, match="not an amount in"):
        match("q,x\n¥500,1\n", schema)


def test_a_target_stays_strict(read):
    with pytest.raises(DataError, match=r"line 5, column 2 \(y\): '136A' is not a number"):
        read(csv(x=NUMBERS, y=with_cells(row3="136A")))


def test_a_pattern_file_stays_strict(read):
    with pytest.raises(DataError, match=r"line 41.*'O\.5'"):
        read("0.1 0.2 0.3\n" * 40 + "0.1 O.5 0.3\n", ends=(2, 1))


def test_the_library_warns_of_cells_that_it_lost():
    frame = pd.DataFrame({"q": with_cells(row3="136A"), "y": NUMBERS})
    with pytest.warns(DataWarning, match="in row 4: '136A'"):
        deltarule.train(frame, method="adam", cycles=1)


def test_a_word_that_few_rows_have_is_in_no_model(read):
    assert not read(beside("q", with_cells(row1="ask Ann", row2="ask Ann"))).column.words


def test_a_word_is_no_time_to_split_by(read):
    days = [f"2024-03-{day:02}" for day in range(1, 31)]
    found = read(beside("at", days + ["open"] * 5), time="at")
    assert np.isnan(found.times).tolist() == [False] * 30 + [True] * 5


def test_a_fingerprint_knows_the_text(read):
    texts = [f"the parcel number {k} came {'late' if k % 2 else 'soon'}" for k in range(60)]
    changed = [texts[0].replace("soon", "late"), *texts[1:]]
    first, again, other = (read(beside("q", each)) for each in (texts, texts, changed))
    assert first.column.kind == "text" and first.fingerprint == again.fingerprint != other.fingerprint


@pytest.mark.parametrize("other", ["e\u0301te\u0301 chaud", "été\u00a0chaud", "été  chaud", '"été\r\nchaud"'])
def test_text_is_the_same_however_its_accents_and_spaces_are_stored(read, match, other):
    schema = read(beside("q", [f"très bien numéro {k} " + "a" * (k % 7) for k in range(60)])).schema
    plain, found = (match(f"q,x\n{text},1\n", schema) for text in ("été chaud", other))
    assert (found.texts, found.first) == (plain.texts, plain.first)
