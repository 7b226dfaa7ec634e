"""Learning prediction intervals."""
