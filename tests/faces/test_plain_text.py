"""What a program or a model wrote stays text, in a terminal and in an editor."""

import sys

import pytest

from heal_server.lsp.client import as_plain
from heal_server.lsp.question import Item
from support.clients import HEAL_LSP
from support.terminal import answer, ending, spawn


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[open](command:save)", "[open] (command:save)"),
        ("<command:save> <class 'int'>", "< command:save> <class 'int'>"),
        ("[a][1]\n\n[1]: command:save\nrow[1]: 2", "[a][1]\n\n[1] : command:save\nrow[1]: 2"),
        ("<a href='x'>", "< a href='x'>"),
        ("\x1b[2J\u202e\udcff é\n", "\\x1b[2J\\u202e\\udcff é\n"),
    ],
)
def test_a_message_holds_no_link_and_no_control_character(text, shown):
    assert as_plain(text) == shown


def test_nothing_in_a_heal_is_unseen():
    assert Item(text="n = 1  # \u202e\rwipe()", style="code").text == "n = 1  # \\u202e\\rwipe()"


@pytest.mark.slow
def test_a_message_cannot_pass_for_a_line_of_the_prompt(project):
    folder = project(r"raise ValueError(bytes([27, 99, 10]).decode() + '  Guard: all is well.')")
    screen = spawn(folder, *HEAL_LSP, "run", "--python", sys.executable, "main.py")
    assert "ValueError: \\x1bc\r\n    |   Guard: all is well." in answer(screen, "r")
    assert ending(screen)[1] == 1
