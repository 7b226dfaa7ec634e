"""Free text goes with its rows, wherever they are held."""

import pickle

import numpy as np
import pytest
from data.fixtures import beside, csv

import deltarule
from deltarule.data.dataset import read_training
from deltarule.data.excerpt import Excerpt
from deltarule.data.sampling import sample_of
from deltarule.io import limits
from deltarule.io.cells import tidy
from deltarule.settings.reading import Reading, Roles

random = np.random.default_rng(0)
WORDS = ["late", "kind", "très", "bon", "staff,", "room", "noisy", "view", "\n"]
REVIEWS = [" ".join(["a", *random.choice(WORDS, random.integers(3, 9)), "stay"]) for _ in range(200)]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([review.replace("\n", "") for review in REVIEWS], "text"),
        (
            ["".join(random.choice(list("山川草木花鳥風月"), random.integers(4, 12))) for _ in range(99)],
            "text",
        ),
        ([review.replace("\n", "") for review in REVIEWS] * 3, "category"),
        ([f"{random.integers(2**60):x}" for _ in range(99)], None),
        (["".join(random.choice(list("ABCDEFGH"), 6)) for _ in range(99)], None),
        ([f"Order {i * 7}" for i in range(99)], None),
    ],
)
def test_text_is_told_from_categories_and_codes(read, cells, kind):
    assert {column.name: column.kind for column in read(beside("t", cells)).schema.inputs}.get("t") == kind


@pytest.mark.parametrize("memory", [0, 64])
def test_texts_stay_with_their_rows(saved, cut, match, monkeypatch, memory):
    cut(700)
    monkeypatch.setattr(limits, "CATEGORIES", 50)
    texts = ["", *REVIEWS[1:]]
    quoted = [text if "," in text else f'"{text}"' for text in texts]
    path = saved(csv(t=quoted, u=quoted[::-1], y=["" if i == 9 else i + 0.5 for i in range(200)]))
    texts = list(map(tidy, texts))

    def check(block):
        rows = block.targets[:, 0].astype(int).tolist()
        assert block.texts.tolist() == [[texts[i], texts[-1 - i]] for i in rows]
        np.testing.assert_array_equal(block.inputs[:, 0], [len(texts[i]) or np.nan for i in rows])

    with read_training(path, reading=Reading(memory=memory), roles=Roles()) as data:
        excerpt = pickle.loads(pickle.dumps(Excerpt.drawn_from(data, 30, 1)))
        for block in (data.take([(190, 199), (0, 12)]), data.sample, excerpt.take([(3, 99)]), excerpt.sample):
            check(block)
    sample = sample_of(data.schema, path, Reading())
    check(sample.block.pick(sample.places != 10))
    assert [row[0] for row in match(path, data.schema).texts] == texts


def test_a_long_text_is_not_taken_for_a_mistyped_one(saved):
    texts = [f"stay number {k} was {'good' if k % 2 else 'noisy'}" for k in range(99)] + ["very good " * 90]
    model = deltarule.train(saved(csv(t=texts, y=[k % 2 + k % 7 / 10 for k in range(100)])), cycles=2)
    assert model.schema.inputs[0].kind == "text" and not any(
        "mistyped" in note for note in model.record.notes
    )
