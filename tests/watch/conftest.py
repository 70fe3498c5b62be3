import os

import pytest

from heal_guard.policy import Policy
from support import harness


@pytest.fixture
def held(project):
    """Run steps after a prelude that has a heal, and say of each whether the guard asks.

    Each is allowed once, so that all of them run. Nothing else may be asked about.
    """

    def run(python, prelude, steps, *arguments, files=(), policy=None, budget=None):
        lines = [line for step in steps for line in step.split("\n")]
        owners = [step for step in steps for _ in step.split("\n")]
        program = prelude.lstrip("\n") + "\n".join(lines) + "\nprint('done')\n"
        first = prelude.lstrip("\n").count("\n") + 1
        environment = {} if budget is None else {"HEAL_LSP_GUARD_BUDGET": str(budget)}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setitem(os.environ, name, value)
            folder = project({"main.py": program, **dict(files)})
            policy = policy or Policy("dynamic")
            result = harness.healed(python, folder, "main.py", *arguments, policy=policy)
        assert (result.code, result.lines[-1:], result.err) == (0, ["done"], "")
        assert all(each.line >= first for each in result.held), result.held
        run.result = result
        asked = {owners[each.line - first] for each in result.held}
        return {step: step in asked for step in steps}

    return run
