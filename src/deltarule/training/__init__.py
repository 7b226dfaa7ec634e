"""From a data set and options to a trained model."""
