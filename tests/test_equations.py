"""The plain equations against calculus and the book's program. Other tests hold the engine to them."""

from pathlib import Path

import numpy as np
import pytest
import reference

from deltarule import equations
from deltarule.engine.activations import ACTIVATIONS
from deltarule.formats import book_weights

TESTS = Path(__file__).parent
LOSSES = {
    "linear": lambda P, z: 0.5 * (P - z) ** 2,
    "squared": lambda P, z: 0.5 * (P - z) ** 2,
    "logistic": lambda P, z: -P * np.log(z) - (1 - P) * np.log1p(-z),
    "softmax": lambda P, z: -P * np.log(z),
    "exp": lambda P, z: z - P * np.log(z),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", LOSSES)
def test_a_step_goes_down_the_gradient_by_central_differences(activation, kind):
    rng, output = np.random.default_rng(1), kind.replace("squared", "logistic")
    layers = [[rng.normal(0, 0.5, shape), rng.normal(0, 0.5, shape[1])] for shape in [(4, 6), (6, 5), (5, 3)]]
    x, P = rng.normal(size=(1, 4)), rng.dirichlet(np.ones(3), 1)
    downhill = reference.downhill(
        layers, x, P, activation=activation, output=output, squared=kind == "squared"
    )
    slopes = []
    for array in (array for layer in layers for array in layer):
        for index in np.ndindex(array.shape):
            sides = []
            for nudge in (1e-6, -2e-6):
                array[index] += nudge
                sides.append(LOSSES[kind](P, reference.outputs(layers, x, activation, output)).sum())
            array[index] += 1e-6
            slopes.append((sides[0] - sides[1]) / 2e-6)
    assert np.abs(slopes).max() > 0.01
    np.testing.assert_allclose(reference.flat(downhill), -np.array(slopes), atol=1e-7)


@pytest.mark.parametrize(("run", "cycles"), [("one-cycle", 1), ("five-layers", 10), ("xor", 530)])
def test_the_steps_reach_the_weights_of_the_books_program(run, cycles):
    folder = TESTS / "book" / run
    start, end = (
        reference.layers_of(book_weights.parse((folder / name).read_bytes(), name).networks[0])
        for name in ("weights_initial.dat", "weights.dat")
    )
    x, P = np.hsplit(np.loadtxt(folder / "training.dat"), [len(start[0][0])])
    learnt = reference.patterns(start, x, P, cycles=cycles, rate=0.5, hidden_rate=0.5, momentum=0, bias=False)
    np.testing.assert_allclose(reference.flat(learnt), reference.flat(end), atol=5e-5)


def test_the_manual_shows_the_module_as_it_is():
    page = (TESTS.parent / "docs" / "equations.md").read_text(encoding="utf-8")
    assert f"```py\n{Path(equations.__file__).read_text(encoding='utf-8')}```" in page
