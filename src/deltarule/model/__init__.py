"""A trained model: its networks, features and head, its answers, and its description."""
