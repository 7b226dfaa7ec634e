"""Long free text takes memory by the piece, not by the file."""

import tracemalloc

import numpy as np
import pytest

from deltarule.data.dataset import read_training
from deltarule.data.kinds import text_scores
from deltarule.data.sampling import sample_of
from deltarule.data.store import LONGEST_TEXT
from deltarule.settings.reading import Reading, Roles
from deltarule.training.encoding.statistics import learn_statistics

ROWS = 600


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The target is whether the first word is "good"."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("text") / "reviews.csv"
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (30, 6))]
    lines = (
        f"{'good' if i % 2 else 'poor'} {' '.join(rng.choice(words, 700))},{i % 2}.5" for i in range(ROWS)
    )
    path.write_text("\n".join(["review,mark", *lines]))
    return path


@pytest.fixture
def data(path):
    with read_training(path, reading=Reading(), roles=Roles(task="regress")) as data:
        yield data


def test_scoring_every_row_takes_less_memory_than_the_texts(data, monkeypatch):
    statistics = learn_statistics(data, 0)
    monkeypatch.setattr(text_scores, "PIECE_LETTERS", 4000)
    monkeypatch.setattr("deltarule.data.store.TEXTS_AT_ONCE", 8)
    tracemalloc.start()
    try:
        block = data.take([(0, ROWS)])
        scores = statistics.derived[0].of(block, data.schema)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < ROWS * LONGEST_TEXT
    assert np.corrcoef(scores, block.targets[:, 0])[0, 1] > 0.9


def test_the_size_of_the_pieces_changes_no_score(data, monkeypatch):
    def scores(letters):
        monkeypatch.setattr(text_scores, "PIECE_LETTERS", letters)
        return learn_statistics(data, 0).derived[0].of(data.sample, data.schema)

    np.testing.assert_allclose(scores(50_000), scores(10**7), atol=1e-3)


@pytest.mark.parametrize("memory", [0, 64])
def test_a_block_outlives_its_data_set(path, memory):
    with read_training(path, reading=Reading(memory=memory), roles=Roles(task="regress")) as data:
        block = data.take([(0, 2)])
    assert [text[:4] for text in block.texts.flat] == ["poor", "good"]


def test_only_what_a_model_reads_is_held_but_the_whole_length_counts(data, path):
    for block in data.sample, sample_of(data.schema, path, Reading()).block:
        assert {len(text) for text in block.texts.flat} == {LONGEST_TEXT}
        assert set(block.inputs[:, 0]) == {4 + 7 * 700}
