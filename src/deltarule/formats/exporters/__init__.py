"""A module for each kind of exported code. Each restates `data.features.Feature` and the forward pass."""
