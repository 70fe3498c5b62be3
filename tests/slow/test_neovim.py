"""Headless Neovim, with the configuration that the manual gives, heals a crash."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.clients import TIMEOUT, Debugger

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
USER = """
vim.cmd("filetype on | edit main.py")
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic")
local crash = vim.diagnostic.get(0)[1]
io.write(crash.source, " ", crash.lnum, ":", crash.col, " ", crash.message, "\\n")

-- With no screen, the menus need someone to choose from them.
vim.ui.select = function(items, options, choose)
  io.write((options.format_item or tostring)(items[1]), "\\n")
  choose(items[1], 1)
end
vim.api.nvim_win_set_cursor(0, { crash.lnum + 1, crash.col })
vim.lsp.buf.code_action()
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == 0 end), "not healed")
"""


def test_neovim_gets_the_diagnostic_and_runs_the_action(project, tmp_path):
    editors = os.pathsep.join([str(ROOT / ".cache" / "editors" / "bin"), os.environ["PATH"]])
    nvim = shutil.which("nvim", path=editors)
    assert nvim, "run .ci/editors, or install Neovim 0.11 or later"
    manual = (ROOT / "docs" / "editors.md").read_text(encoding="utf-8")
    configuration = re.search(r"```lua\n(vim\.lsp\.config.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "user.lua").write_text(configuration + USER)
    folder = project("é, price = 1, '4.25'\né = 2; print(price + 1.5)\n")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("STATE", "DATA", "CACHE")}

    debugger = Debugger.start("dap")
    try:
        debugger.launch(folder, sys.executable)
        debugger.stop()
        done = subprocess.run(
            [nvim, "--headless", "--clean", "-n", "-l", tmp_path / "user.lua"],
            cwd=folder,
            env={**os.environ, **homes, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * TIMEOUT,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert (debugger.exit_code(), debugger.output("stdout")) == (0, "5.75\n")
    finally:
        debugger.close()
    crash, action, answer = done.stdout.splitlines()
    assert crash.startswith("heal-lsp 1:8 Paused on TypeError")
    assert (action.split(" [")[0], answer) == ("Heal and continue", "Apply")
