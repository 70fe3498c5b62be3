"""Run many small jobs in one program, each in a thread of its own, under `--yes`.

Each function that starts with `job_` is one. Its heals are written beside its statements, as in
`harness`, and all claim to be derived from the data.
"""

import ast
import textwrap
from dataclasses import replace
from functools import partial

from heal_engine.deciding import Unattended
from heal_guard.policy import Policy
from support import harness

DIED = "died"

# The watch stands in front of the library calls, as it does for a user, and lets each through.
_WATCHING = Policy("dynamic", dict.fromkeys(["write", "sql", "network", "delete"], "allow"))

_RUNNER = """
def _run(name, job):
    print(repr((name, job())), flush=True)
import threading
for _name, _job in list(globals().items()):
    if _name.startswith("job_"):
        _thread = threading.Thread(target=_run, args=(_name[4:], _job))
        _thread.start()
        _thread.join()
"""


class Healer(harness.AnnotatedHealer):
    def __init__(self, name):
        self._name = name

    def suggest(self, turn):
        return (replace(heal, healer=self._name) for heal in super().suggest(turn))


class Jobs:
    def __init__(self, program, result):
        self.result = result
        functions = [node for node in ast.parse(program).body if isinstance(node, ast.FunctionDef)]
        self._lines = {
            each.name[4:]: range(each.lineno, each.end_lineno + 1)
            for each in functions
            if each.name.startswith("job_")
        }
        returned = dict(ast.literal_eval(line) for line in result.lines if line.startswith("("))
        self.returned = {name: returned.get(name, DIED) for name in self._lines}

    def news(self, name):
        """What was said about the crashes in this job's own lines."""
        sites = tuple(f"main.py:{line}:" for line in self._lines[name])
        return "\n".join(line for line in self.result.told if line.startswith(sites))

    def refusals(self, words):
        """The jobs that died after a heal was turned down in these words."""
        died = (name for name, value in self.returned.items() if value == DIED)
        return {name for name in died if words in self.news(name)}


def run_jobs(python, project, program, healer="model", rehearsal="off", decider=None, **terms):
    """With no rehearsal, it is the runtime alone that judges."""
    program = textwrap.dedent(program).lstrip("\n")
    result = harness.healed(
        python,
        project(program + _RUNNER),
        healer=Healer(healer),
        decider=decider or partial(Unattended, **terms),
        policy=_WATCHING,
        environment={"HEAL_LSP_REHEARSAL": rehearsal},
    )
    return Jobs(program, result)
