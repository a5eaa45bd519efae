import pytest

from tests.local_chat import local_chat


@pytest.fixture(autouse=True)
def server(monkeypatch):
    monkeypatch.setattr("services.notify.notifier.has_desktop", lambda: False)
    with local_chat(monkeypatch) as server:
        yield server
