import signal


def pytest_configure():
    """A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
