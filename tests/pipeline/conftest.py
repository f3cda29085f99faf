import signal

import pytest

from tests.pipeline.sites import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(autouse=True, scope="session")
def _children_hear_signals():
    """Under nohup or in the background these are ignored. A child inherits that, but not a handler."""
    for stop in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(stop) == signal.SIG_IGN:
            signal.signal(stop, lambda *_: None)
