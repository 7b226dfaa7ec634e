"""From a table to a trained multilayer perceptron."""
