import pytest

from support.clients import Debugger, Editor


@pytest.fixture
def start():
    """Start clients, and end them with the test."""
    started = []

    def run(kind, command, **popen):
        started.append(kind.start(command, **popen))
        return started[-1]

    yield run
    for client in started:
        client.close()


@pytest.fixture
def debugger(start):
    return start(Debugger, "dap")


@pytest.fixture
def editor(start, project):
    client = start(Editor, "serve")
    client.open(project({}))
    return client


@pytest.fixture
def debuggable(either_tier):
    if either_tier.version < (3, 10):
        pytest.skip("debugpy needs Python 3.10")
    return either_tier
