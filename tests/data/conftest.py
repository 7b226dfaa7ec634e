from data.fixtures import cut, either_parser, match, read, saved  # noqa: F401
