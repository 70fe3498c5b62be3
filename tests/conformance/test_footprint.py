"""What enters the user's process needs the standard library alone."""

import ast
import sys
from pathlib import Path

import heal_guard
import heal_runtime
from support import harness

FILES = [
    path
    for package in (heal_guard, heal_runtime)
    for path in Path(package.__file__).parent.rglob("*.py")
]


def test_only_the_standard_library_is_imported():
    imported = set()
    for node in (node for path in FILES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names <= {"heal_guard", "heal_runtime", "_heal_importer"}


def test_every_file_compiles(python, project):
    program = (
        "import sys\nfor path in sys.argv[1:]:\n    compile(open(path, 'rb').read(), path, 'exec')"
    )
    result = harness.plain(python, project(program), "main.py", *FILES)
    assert (result.err, result.code) == ("", 0)
