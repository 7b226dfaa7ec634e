import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import neural_network
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deltarule.sklearn import MLPClassifier, MLPRegressor

onnxruntime = pytest.importorskip("onnxruntime")
to_onnx = pytest.importorskip("skl2onnx").to_onnx
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(120, 3)).astype(np.float32)
SMALL = {"hidden_layer_sizes": (6,), "max_iter": 20, "random_state": 0}


def served(estimator, x, **options):
    """The names and types of the inputs and outputs, and the outputs."""
    session = onnxruntime.InferenceSession(to_onnx(estimator, x[:1], **options).SerializeToString())
    ports = [(each.name, each.type) for each in session.get_inputs() + session.get_outputs()]
    return ports, session.run(None, {"X": x})


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("MLPRegressor", X[:, 0] * 3, None),
        ("MLPClassifier", X[:, 0] > 0, None),
        ("MLPClassifier", np.array(["red", "green", "blå"])[X.argmax(axis=1)], None),
        ("MLPClassifier", X.argmax(axis=1) * 5.0, {"zipmap": False}),
        ("MLPClassifier", (X > 0).astype(int), {"zipmap": False}),
    ],
)
def test_serving_code_gets_what_scikit_learns_graph_gave(name, y, options, in_pipeline):
    results = []
    for kind in globals()[name], getattr(neural_network, name):
        estimator = make_pipeline(StandardScaler(), kind(**SMALL)) if in_pipeline else kind(**SMALL)
        results.append(served(estimator.fit(X, y), X, options=options))
    (ports, outputs), (their_ports, their_outputs) = results
    assert ports == their_ports
    for ours, theirs in zip(outputs, their_outputs, strict=True):
        assert np.shape(ours) == np.shape(theirs)
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), atol=1e-4)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("parameters", [{}, SMALL | {"loss": "poisson", "activation": "identity"}])
def test_several_targets_from_unscaled_inputs_with_gaps(parameters, kind):
    x, y = np.where(X > 2, np.nan, X * 500).astype(kind), np.exp(X[:, :2])
    fitted = MLPRegressor(**parameters).fit(x, y)
    (answers,) = served(fitted, x, target_opset=15)[1]
    np.testing.assert_allclose(answers, fitted.predict(x).astype(kind), rtol=1e-4, atol=1e-4, strict=True)


def test_the_default_classifier_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), MLPClassifier()).fit(X, X.argmax(axis=1))
    labels, chances = served(pipeline, X, options={"zipmap": False})[1]
    np.testing.assert_allclose(chances, pipeline.predict_proba(X), atol=1e-4)
    assert labels.tolist() == pipeline.predict(X).tolist()


def test_what_cannot_be_converted_is_named():
    frame = pd.DataFrame({"colour": np.where(X[:, 0] > 0, "red", "blue"), "size": X[:, 1]})
    with pytest.raises(ValueError, match=r"model_\.export"):
        to_onnx(MLPRegressor(**SMALL).fit(frame, X[:, 2]), frame)
    with pytest.raises(ValueError, match="target_opset of 13"):
        to_onnx(MLPRegressor(**SMALL).fit(X, X[:, 2]), X, target_opset=12)


@pytest.mark.parametrize(
    "imports",
    [
        "import deltarule.sklearn; assert 'skl2onnx' not in sys.modules; import skl2onnx",
        "import skl2onnx, deltarule.sklearn",
        "import deltarule.sklearn.onnx, skl2onnx",
    ],
)
def test_skl2onnx_is_loaded_only_when_asked_for_and_in_any_order(imports):
    program = f"import sys; {imports}; print(skl2onnx.get_model_alias(deltarule.sklearn.MLPRegressor))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "DeltaruleMLPRegressor\n"
