import pytest

from heal_engine.heal import Heal
from heal_runtime.rehearsal.availability import obstacle
from support import harness


@pytest.fixture(autouse=True)
def _needs_the_fence():
    if obstacle():
        pytest.skip(f"there is no rehearsal here, because {obstacle()}")


@pytest.fixture
def rehearse(project):
    """Run a program, and rehearse each heal at its first pause. Returns (result, rehearsals)."""

    def run(python, files, *codes, arguments=(), **options):
        found = []

        def at_pause(crash, paused):
            for code in codes if not found else ():
                heal = Heal(code, "", "derived", "user")
                found.append(paused.rehearse(heal, **{"onward_seconds": 2, **options}))

        return harness.healed(python, project(files), *arguments, at_pause=at_pause), found

    return run
