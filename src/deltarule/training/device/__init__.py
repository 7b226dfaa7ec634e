"""Making the best model that fits a chip, by having a full one teach it. docs/devices.md has the method."""
