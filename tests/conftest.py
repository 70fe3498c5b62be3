import os

import pytest

from support import harness, pythons


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test may touch the user's cache or reach the user's model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEAL_LSP_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "PYTEST_XDIST")) or name in (
                "VISUAL",
                "EDITOR",
                "PYTHONPATH",
            ):
                patch.delenv(name)
        yield


@pytest.fixture(params=pythons.VERSIONS)
def python(request):
    """Every supported interpreter."""
    return pythons.require(request.param)


@pytest.fixture(params=["3.11", "3.13"])
def either_tier(request):
    """One interpreter for each way of resuming."""
    return pythons.require(request.param)


@pytest.fixture
def project(tmp_path):
    """Write files into a fresh project; a lone text is its `main.py`."""
    folder = tmp_path / "my project"
    harness.write(folder, {"pyproject.toml": ""})

    def fill(files):
        harness.write(folder, files if isinstance(files, dict) else {"main.py": files})
        return folder

    return fill
