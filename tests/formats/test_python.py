import math
import subprocess
import sys

import pytest
from formats.runners import imported
from formats.specimens import specimen

from deltarule.formats.export import export

NAMES = ('"""; raise SystemExit #', "a\\", "one\ntwo", "$inputs é")


@pytest.fixture
def net(tmp_path):
    export(specimen(output="softmax", names=NAMES, classes=("it's", '"', "猫")), tmp_path / "net.py")
    return imported(tmp_path / "net.py")


def test_any_text_stays_text(net):
    assert (net.INPUTS, net.OUTPUTS) == (NAMES, ("it's", '"', "猫"))
    assert net.CATEGORIES == {"one\ntwo": ("red", "green", "blue")}


def test_a_row_may_be_a_mapping(net):
    row = [1e7, 1e-4, "blue", 0]
    chances = net.predict(row)
    assert net.predict(dict(reversed(list(zip(NAMES, row, strict=True))))) == chances
    assert chances[net.OUTPUTS.index(net.classify(row))] == max(chances)


def test_none_and_nan_are_both_missing(net):
    assert net.predict([None] * 4) == net.predict([math.nan] * 4) != net.predict([None, None, "pink", None])


@pytest.mark.parametrize(
    ("row", "message"),
    [([1, 2, "red"], "expected 4 inputs, not 3"), ([1, math.inf, "red", 0], "infinite"), (["x"] * 4, "'x'")],
)
def test_bad_rows_are_refused(net, row, message):
    with pytest.raises(ValueError, match=message):
        net.predict(row)


def test_it_needs_only_the_standard_library(net, tmp_path):
    script = "import net; print(net.predict([1e7, 0, 'red', 0]))"
    done = subprocess.run([sys.executable, "-ES", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == str(net.predict([1e7, 0, "red", 0]))
