import threading

import pytest

from tests.services.monitor.helpers import Rig


@pytest.fixture
def rig():
    """Starts monitors, and fails if one leaves a thread behind."""
    started, before = [], set(threading.enumerate())

    def start(*arguments, **options):
        started.append(Rig(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()
    assert not [each for each in set(threading.enumerate()) - before if each.name in ("engine", "feed")]
