"""Questions put to a trained model: what matters to it, and why it answers as it does."""
