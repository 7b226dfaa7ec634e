"""scikit-learn's three solvers, on our engine."""
