"""scikit-learn's checks of any estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from deltarule.sklearn import MLPClassifier, MLPRegressor

SETTINGS = [{}, {"max_iter": 100}]
ESTIMATORS = [kind(**each) for kind in (MLPClassifier, MLPRegressor) for each in SETTINGS]
# test_as_sklearn.py and test_own_solvers.py check the weights in other ways.
UNEQUAL = "a weight equals repeated rows only up to float32's rounding, the batches and the scaling"
FAILURES = {f"check_sample_weight_equivalence_on_{kind}_data": UNEQUAL for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
