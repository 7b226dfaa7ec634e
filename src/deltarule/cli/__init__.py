"""The command line: arguments, the dialogue, and all printing.

A command is a module with `add_options(parser)` and `run(args) -> Outcome`, named in `parser.COMMANDS`.
It imports NumPy and the engine only inside `run`, so that `--help` does not wait for them.
"""
