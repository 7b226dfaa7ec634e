"""What the columns of a training table are taken for, and what is said of them."""
