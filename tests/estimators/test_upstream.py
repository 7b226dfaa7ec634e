"""The installed scikit-learn's tests of its own MLP, with our classes in place of its."""

import importlib
from unittest import mock

import pytest

from deltarule.sklearn import MLPClassifier, MLPRegressor

# docs/sklearn.md lists these.
PRIVATE = {
    "test_gradient": "_loss_grad_lbfgs",
    "test_learning_rate_warmstart": "_optimizer",
    "test_adaptive_learning_rate": "_optimizer",
    "test_n_iter_no_change": "_no_improvement_count",
    "test_n_iter_no_change_inf": "_no_improvement_count",
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::deltarule.DataWarning"
)

with mock.patch.multiple("sklearn.neural_network", MLPClassifier=MLPClassifier, MLPRegressor=MLPRegressor):
    upstream = importlib.import_module("sklearn.neural_network.tests.test_mlp")
globals().update({name: test for name, test in vars(upstream).items() if name.startswith("test_")})
for name, part in PRIVATE.items():
    pytest.mark.xfail(reason=f"needs {part}", raises=AttributeError, strict=True)(globals()[name])
pytest.mark.xfail(reason="auto scales the numbers that are to overflow", strict=True)(
    upstream.test_nonfinite_params
)


@pytest.fixture
def global_random_seed():
    return 42  # scikit-learn's default


def test_the_classes_under_test_are_ours():
    assert (upstream.MLPClassifier, upstream.MLPRegressor) == (MLPClassifier, MLPRegressor)
