"""Among many categories, a label with fewer than three training rows may name a person: it is not kept."""

import numpy as np
import polars as pl
import pytest

import deltarule
from deltarule.formats import model_file
from deltarule.training import fit
from deltarule.training.device import search

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")

MARK = "quxz."  # in every rare label, and in nothing else: base64 has no dot
QUICK = {"cycles": 3, "threads": 1}


def salaries(seed, common=40):
    """Some addresses have six rows, and the others one or two: in two spellings, where they have two."""
    rng, rare = np.random.default_rng(seed), [f"{MARK}{seed}.{k}@example.org" for k in range(30)]
    emails = [f"staff.{k}@example.org" for k in range(common)] * 6 + rare + rare[:5]
    emails += [email.upper() for email in rare[5:10]]
    age, own = rng.uniform(20, 65, len(emails)), {email: rng.normal(0, 9e3) for email in emails}
    salary = 3e4 + 400 * age + [own[email] for email in emails]
    return pl.DataFrame({"email": emails, "age": age, "salary": salary}).sample(
        fraction=1, shuffle=True, seed=seed
    )


def everything_written(model, folder):
    pytest.importorskip("onnx")
    model.save(folder / "model")
    for name in ("net.h", "net.py", "net.onnx"):
        model.export(folder / name)
    model.export(folder / "matrix.onnx", matrix=True)
    return b"".join(path.read_bytes() for path in folder.iterdir()).lower()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "adam"},
        {"method": "backprop"},
        {"categorical": "email"},
        {"group": "email"},
        {"budget": "8KB"},
    ],
    ids=str,
)
def test_it_is_in_no_model_file_or_export(tmp_path, monkeypatch, options):
    monkeypatch.setattr(search, "WORK", search.WORK / 100)
    written = everything_written(deltarule.train(salaries(0), **QUICK, **options), tmp_path)
    assert MARK.encode() not in written
    assert b"staff.7@" in written or "group" in options  # the check can see labels


@pytest.mark.parametrize("common", [0, 45], ids=["only rare ones", "with common ones"])
def test_nor_does_further_training_add_one(tmp_path, common):
    start = deltarule.train(salaries(0), **QUICK)
    written = everything_written(deltarule.train(salaries(1, common), from_=start, **QUICK), tmp_path)
    assert MARK.encode() not in written and b"staff.7@" in written


@pytest.mark.parametrize("count", [1, 2, 5])
def test_nor_is_a_stray_cell_among_numbers(tmp_path, count):
    rows = salaries(0).drop("email")
    ages = (
        rows["age"].cast(str).scatter(range(count), [f"{MARK}{k}: o'neil@example.org" for k in range(count)])
    )
    model = deltarule.train(rows.with_columns(age=ages), **QUICK)
    assert MARK in model.record.notes[0]
    written = everything_written(model, tmp_path)
    assert MARK.encode() not in written and b"read as missing" in written


def test_nor_is_it_in_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0.0)
    write, written = model_file.write, {}

    def write_and_read(model, path):
        write(model, path)
        written[path.name] = path.read_bytes().lower()

    monkeypatch.setattr(model_file, "write", write_and_read)
    deltarule.train(salaries(0), model=tmp_path / "model", **QUICK)
    assert MARK.encode() not in written["model.checkpoint"] + written["model"]


def test_a_rare_label_gets_the_prediction_of_an_unseen_one():
    rows = salaries(0)
    model, rare = deltarule.train(rows, **QUICK), rows.filter(pl.col("email").str.contains(MARK))
    assert model.predict(rare).tolist() == model.predict(rare.with_columns(email=pl.lit("new"))).tolist()


def test_a_rare_whole_number_is_no_identifier():
    rng = np.random.default_rng(0)
    person = rng.permutation(np.append(np.repeat(7000 + 2 * np.arange(50), 8), 7001 + 2 * np.arange(30)))
    rows = pl.DataFrame({"person": person, "x": rng.normal(size=len(person))})
    model = deltarule.train(rows, rng.normal(size=100)[person - 7000] + rows["x"].to_numpy(), threads=1)
    kept = {f.centre for f in model.features if f.match and f.source == 0}
    kept |= {key for each in model.derived for key in each.keys}
    assert kept and not any(number % 2 for number in kept)
