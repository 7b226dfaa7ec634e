"""`show --trace` against the real update."""

import re
from pathlib import Path

import numpy as np
import pytest

import deltarule

CHANGE = re.compile(r"\(7\.[56]\)  change in M(\d)\[(\d+)\]\[(\d+)\] = (.*) = (\S+), so \S+ becomes (\S+)")


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("rule", ["--rate 0.5", "--rate 0.3 --hidden-rate 0.9 --momentum 0.8 --loss squared"])
def test_printed_changes_are_the_real_update(run, book, rule, bias):
    book("five-layers")
    if bias:
        assert run("train --method backprop --layers 3,4,3,2,2 --cycles 3").status == 0
    Path("second.dat").write_text(Path("training.dat").read_text().splitlines()[1])
    assert (
        run(f"train second.dat --from weights.dat --model new --method backprop --cycles 1 {rule}").status
        == 0
    )
    old, new = (deltarule.load(path).networks[0] for path in ("weights.dat", "new"))

    printed = CHANGE.findall(run(f"show --trace training.dat --row 2 {rule}").out)
    assert len(printed) == 34
    for *place, factors, change, result in printed:
        layer, i, j = (int(number) - 1 for number in place)
        real = new.weights[layer][i, j] - old.weights[layer][i, j]
        product = np.prod([float(factor.strip("()")) for factor in factors.split(" * ")])
        assert [float(change), product] == pytest.approx([real, real], abs=2e-6)
        assert float(result) == pytest.approx(new.weights[layer][i, j], abs=1e-6)
    layers = run(f"show --trace training.dat --row 2 {rule} --json").facts["trace"]["layers"]
    for layer, before, after in zip(layers, old.biases, new.biases, strict=True):
        np.testing.assert_allclose(layer["bias_changes"], after - before, atol=1e-6)


@pytest.mark.parametrize("how", ["--members 2", "--method lm --target height --hidden 12"])
def test_any_model_can_be_traced(run, plants, how):
    assert run(f"train plants.csv --cycles 2 {how}").status == 0
    text = run("show --trace plants.csv").out
    assert ("first of the model's 2 members" in text) == ("members" in how)
    assert len(text.splitlines()) < 300
    facts = run("show --trace plants.csv --weights --json").facts
    for layer, weights in zip(facts["trace"]["layers"], facts["networks"][0]["weights"], strict=True):
        changes = layer["rate"] * np.outer(layer["inputs"], layer["errors"])
        np.testing.assert_allclose(np.subtract(layer["new_weights"], weights), changes, atol=1e-5)
