"""A model gets no value of an environment variable that the program did not read."""

import json
import os
import sys
import types

import pytest

from heal_engine.deciding import Unattended
from heal_engine.healers.choose import choose_healer
from heal_engine.healers.recording import Recording
from heal_engine.healers.trajectory import Trajectory
from heal_engine.options import HealerOptions, ModelOptions
from heal_runtime.secrets.redaction import Redactor
from heal_runtime.state.secrets import learn_secrets
from heal_runtime.state.values import Renderer
from support import harness
from support.model import ScriptedModel, call, calls, submits

# Each value that the program does not read holds `zq`.
VARIABLES = {
    "OFFICE_WIFI": "zq-Birke-7734",
    "TEAM": "zqteam",
    "DATA": "/srv/zq",
    "BUCKET_NAME": "zqbucket",
    "LATER": "zq-read-later",
    "REGION": "eu-central-1",
}
JOB = """
    import os
    region = os.environ["REGION"]
    child = {**os.environ, "THREADS": 4}
    some = {name: value for name, value in child.items() if name.startswith(("TE", "DA"))}
    bucket = os.environ["BUCKET"]
    print(os.environ["LATER"])
"""


@pytest.mark.parametrize(
    "value",
    [
        dict(VARIABLES),
        {"TEAM": "zqteam"},
        {b"TEAM": b"zqteam"},
        {"PATH": "/zq", "HOME": "/zq", "GONE": "zq", "ALSO": "zq"},
        sorted(VARIABLES.items()),
        [f"{name}={value}" for name, value in VARIABLES.items()],
        types.SimpleNamespace(**VARIABLES),
        json.dumps(VARIABLES),
        KeyError(f"no BUCKET in {VARIABLES}"),
    ],
)
def test_a_copy_shows_names_alone(value):
    redactor = Redactor(VARIABLES)
    learn_secrets(redactor, [("copy", value)])
    text = Renderer(redactor, limit=1000).text(value)
    assert "zq" not in text
    assert "TEAM" in text or "GONE" in text


def test_what_the_program_read_or_has_from_elsewhere_is_shown():
    redactor = Redactor(VARIABLES)
    learn_secrets(redactor, [("url", "https://eu-central-1.example.org/")])
    redactor.environment.running.append('size = int(os.environ["LATER"])')
    for text in ("bad eu-central-1", "bad 'zq-read-later'", "zqteam", "/srv/zq/rows.csv"):
        assert redactor.data(text) == text


def test_no_tool_gives_a_model_a_value_that_the_program_did_not_read(project, monkeypatch):
    monkeypatch.setattr(os, "environ", {**VARIABLES, **os.environ})
    looks = [
        *("os.environ", "os.environ['TEAM']", "os.getenv('LATER').upper()", "int(child['TEAM'])"),
        *(
            "sorted(os.environ.values())[::-1]",
            "list(some.values())",
            "os.path.expandvars('$DATA')",
        ),
    ]
    tries = ["bucket = os.environ['TEAM']", "bucket = child['DATA'][1:]", "open(some['DATA'], 'w')"]
    replies = [
        calls(*(("inspect", {"expression": each}) for each in looks[:4])),
        calls(*(("inspect", {"expression": each}) for each in looks[4:])),
        submits("open(child['DATA'], 'w')"),
        calls(*(("rehearse", {"code": each}) for each in tries)),
        submits("bucket = int(os.environ['TEAM'])"),
        call("give_up"),
    ]
    trajectory = Trajectory(healer="llm")
    with ScriptedModel(*replies) as model:
        healer = choose_healer(HealerOptions("llm", ModelOptions("m", model.url)))
        result = harness.healed(
            sys.executable,
            project(JOB),
            healer=Recording(healer, trajectory),
            decider=Unattended,
        )
    assert len(model.requests) == len(replies)
    assert "region = 'eu-central-1'" in model.opening
    assert "'BUCKET_NAME': <redacted>" in model.opening
    written = json.dumps([model.requests, result.told, result.report, trajectory.model_dump()])
    assert [part[:40] for part in written.lower().split("zq")[1:]] == []
