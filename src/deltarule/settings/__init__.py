"""Every option's default, range and help line. Nothing heavy is imported here."""
