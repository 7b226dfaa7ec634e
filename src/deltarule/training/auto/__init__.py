"""What `--method auto` chooses."""
