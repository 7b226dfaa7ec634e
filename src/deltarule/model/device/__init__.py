"""A model as a microcontroller runs it: its arithmetic, its tables, and the memory that they take."""
