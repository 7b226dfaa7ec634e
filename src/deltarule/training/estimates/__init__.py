"""How a model will do on rows that it has not seen."""
