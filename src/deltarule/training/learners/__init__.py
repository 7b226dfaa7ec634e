"""One network while it learns, by each method."""
