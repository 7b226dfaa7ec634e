import json
import os
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from formats.specimens import AUTO_PIECES, random_model

import deltarule
from deltarule.formats import book_weights
from deltarule.model.features import Feature, Features


def table(rows=400):
    rng = np.random.default_rng(0)
    size, colour = rng.normal(1e7, 10, rows), rng.choice(["red", "grün", "blue"], rows)
    price = (size - 1e7) * np.where(colour == "red", 2, -1)
    size[::17] = np.nan
    return pl.DataFrame(
        {"size": size, "colour": colour, "price": price, "dear": np.where(price > 0, "yes", "no")}
    )


@pytest.mark.parametrize(
    "options",
    [{"ignore": "price"}, {"target": "price", "method": "lm"}, {"target": "price,size", "momentum": 0.3}],
)
def test_a_model_comes_back_bit_for_bit(options, tmp_path):
    model = deltarule.train(table(), cycles=3, **options)
    model.save(tmp_path / "model")
    for twin in deltarule.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (twin.schema, twin.features, twin.scaling) == (model.schema, model.features, model.scaling)
        assert twin.record == model.record
        for one, other in zip(twin.networks, model.networks, strict=True):
            np.testing.assert_array_equal(one.flat, other.flat)


def test_so_do_the_parts_of_autos_models(tmp_path):
    model = random_model(0, chance=0.9, required=AUTO_PIECES)[0]
    model.save(tmp_path / "model")
    for twin in deltarule.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        for part in ("trend", "fallback", "scaling", "derived", "shares"):
            assert getattr(twin, part) == getattr(model, part) and getattr(model, part)


def test_any_float32_survives_the_file(tmp_path):
    model = deltarule.train(table(), cycles=0, hidden=(150, 150, 700), members=1)
    bits = np.random.default_rng(0).integers(2**32, size=len(model.networks[0].packed()), dtype=np.uint32)
    model.networks[0].unpack(np.where(np.isfinite(bits.view(np.float32)), bits.view(np.float32), 0))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(deltarule.load(tmp_path / "model").networks[0].flat, model.networks[0].flat)


def test_non_finite_weights_are_not_saved_over_a_good_model(tmp_path):
    model = deltarule.train(table(), cycles=0, hidden=2)
    model.save(tmp_path / "model")
    before = (tmp_path / "model").read_bytes()
    model.networks[0].weights[0][0, 0] = np.nan
    with pytest.raises(deltarule.ModelError, match="finite"):
        model.save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_truncated_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "model"
    deltarule.train(table(), cycles=1, hidden=2, members=1).save(path)
    text = path.read_text(encoding="utf-8")
    for length in range(0, len(text) - 1, 97):
        path.write_text(text[:length], encoding="utf-8")
        with pytest.raises(deltarule.ModelError, match="model"):
            deltarule.load(path)
    path.write_text(json.dumps(json.loads(text) | {"version": 99, "layers": "anything"}))
    with pytest.raises(deltarule.ModelError, match="format 99, newer"):
        deltarule.load(path)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.filterwarnings("ignore::deltarule.DataWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["backprop", "lm"])
def test_a_damaged_file_is_refused_or_still_works(method, tmp_path):
    path, rng, rows, refused = tmp_path / "model", np.random.default_rng(0), table(30), 0
    deltarule.train(rows, cycles=1, hidden=2, method=method, target="price").save(path)
    text, junk = path.read_bytes(), [None, -1, 0, 7, 10**12, 1e308, "x", [], {}, [[]], True]
    for _ in range(int(os.environ.get("FUZZ_CASES", 300))):
        contents = json.loads(text)
        every = list(places(contents))
        holder, key = every[rng.integers(len(every))]
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = junk[rng.integers(len(junk))]
        path.write_text(json.dumps(contents))
        try:
            model = deltarule.load(path)
            assert len(model.predict(rows)) == len(rows) and repr(model)
            resumed = deltarule.train(rows, model=path, resume=True, cycles=2)
            assert np.isfinite(resumed.networks[0].flat).all()
        except deltarule.Error:
            refused += 1
    assert refused > 150


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("1 0.5 0.5 \n1 0.5 oops \n", "line 2, column 3"),
        ("1 0.5 0.5 \n1 0.5 \n", "line 2"),
        ("1 0.5 0.5 \n2 0.5 \n", "cut short"),
        ("1 0.5 \n3 0.5 \n", "line 2"),
        ("1 nan \n", "not a weight"),
        ("0 0 0\n0 1 1\n", "not a model"),
    ],
)
def test_faults_in_the_books_weights_file_are_named(text, complaint):
    with pytest.raises(deltarule.ModelError, match=complaint):
        book_weights.parse(text.encode(), "weights.dat")


def test_the_books_weights_file_is_written_as_it_was_read():
    text = b"1 0.720000 -0.540000 \n2 0.250000 \n2 -13.667623 \n"
    assert book_weights.render(book_weights.parse(text.replace(b"\n", b"\r\n"), "weights.dat")) == text
    with pytest.raises(deltarule.ModelError, match=r"biases.*scaling"):
        book_weights.render(deltarule.train([[5.0], [9.0]], [0.2, 0.4], method="backprop", cycles=0))


def test_a_finished_run_always_saves_and_loads(tmp_path):
    name = tmp_path / os.fsdecode(b"caf\xe9.csv")
    name.write_text(table(60).with_columns(pl.col("price") * 1e200).write_csv(), encoding="utf-8")
    options = {"target": np.str_("price"), "activation": np.str_("tanh"), "cycles": np.int64(3)}
    model = deltarule.train(name, model=tmp_path / "model", **options)
    assert deltarule.load(tmp_path / "model").record == model.record
    assert deltarule.train(resume=True, model=tmp_path / "model", cycles=5).record.cycles == 5


def test_a_model_whose_parts_do_not_fit_cannot_be_made():
    model = deltarule.train(table(), cycles=0, hidden=2, members=1)
    stray = Features([*model.features[:-1], Feature(99)])
    for change in {"features": Features(model.features[1:])}, {"features": stray}, {"shares": (0.5, 0.5)}:
        with pytest.raises(deltarule.ModelError, match="do not fit together"):
            replace(model, **change)
