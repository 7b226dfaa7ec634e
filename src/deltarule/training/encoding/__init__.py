"""Learning, from the training rows, what the networks are to be given."""
