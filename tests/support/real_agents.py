"""The real outside agents, at the versions that docs/agents.md names, and a model that steers them."""

import json
import subprocess
import sys
from pathlib import Path

from support import pythons
from support.model import Reply, calls

_FOLDER = Path(__file__).parents[2] / ".cache" / "agents"
_PACKAGES = {
    "mini-swe-agent": ("mini-swe-agent==2.4.6", "bin/mini"),
    "openhands": ("openhands==1.16.0", "bin/openhands"),
    "codex": ("@openai/codex@0.177.3", "node_modules/.bin/codex"),
}
_SHELLS = {"bash": "command", "terminal": "command", "exec_command": "cmd"}


def installed(name):
    """The agent's program. It is installed on first use."""
    package, program = _PACKAGES[name]
    folder = _FOLDER / package.replace("/", "-")
    if not (folder / program).exists():
        if name == "codex":
            steps = [["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder]]
        else:
            python = pythons.require("3.12") if name == "openhands" else sys.executable
            uv = [sys.executable, "-m", "uv", "--quiet"]
            steps = [
                [*uv, "venv", "--clear", "--python", python, folder],
                [*uv, "pip", "install", "--python", folder],
            ]
        steps[-1].append(package)
        for step in steps:
            subprocess.run(step, check=True)
    return folder / program


def runs(command):
    """A reply that runs `command` in whichever shell tool, and API, the agent has."""

    def reply(request):
        offered = [tool.get("function", tool).get("name") for tool in request["tools"]]
        tool = next(name for name in offered if name in _SHELLS)
        arguments = {_SHELLS[tool]: command}
        if tool == "terminal":
            arguments |= {"security_risk": "LOW", "summary": "scripted"}
        if "messages" in request:
            usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
            return calls((tool, arguments), usage=usage, first=len(request["messages"]))
        return _streamed(f"call{len(request['input'])}", tool, arguments)

    return reply


def _streamed(key, tool, arguments):
    item = {"type": "function_call", "call_id": key, "name": tool}
    usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
    events = [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": {**item, "arguments": json.dumps(arguments)}},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]
    return Reply("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())
