"""Become `heal-lsp dap`. Microsoft's extension runs this file with the user's own interpreter."""

import json
import os
import subprocess
import sys


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(folder, "launcher.json"), encoding="utf-8") as file:
        settings = json.load(file)
    command = [*settings["server"], "dap"]
    environment = {**os.environ, "HEAL_LSP_ADAPTER_ARGUMENTS": json.dumps(sys.argv[1:])}
    if settings.get("chained"):
        environment["HEAL_LSP_ADAPTER"] = json.dumps([sys.executable, settings["chained"]])
    if os.name == "nt":  # its `exec` starts another process, and the editor would see this one end
        sys.exit(subprocess.call(command, env=environment))
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    main()
