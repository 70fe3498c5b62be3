"""A declined crash gives the same traceback and exit code as plain Python."""

import re
import subprocess

from support.harness import healed, plain

CRASHES = {
    "nested": "def f(x):\n    return (x['a'] +\n            x['b'] / 0)\nprint('out')\nprint(f({'a': 1, 'b': 2}))\n",
    "chained": "try:\n    {}[0]\nexcept KeyError as e:\n    raise ValueError('no') from e\nfinally:\n    print('end')\n",
    "import": "import helper\n",
    "syntax error in an import": "import unparsable\n",
    "syntax error": "x = (\n",
    "if": "class B:\n    def __bool__(self): 1 / 0\nif 0: pass\nelif B():\n    pass\n",
    "while": "n = 2\nwhile 1 / n:\n    n -= 1\n",
    "for": "for x in 5:\n    pass\n",
    "next": "def g():\n    yield 1\n    1 / 0\nfor x in g():\n    print(x)\n",
    "target": "for a, b in [(1, 2), (3,)]:\n    print(a)\n",
    "with": "with 5 as x:\n    pass\n",
    "enter": "class M:\n    def __enter__(s): 1 / 0\n    __exit__ = print\nwith open(__file__), M():\n    pass\n",
    "exit": "class M:\n    __enter__ = print\n    def __exit__(s, *e): 1 / 0\nwith M():\n    x = 1\n",
    "async": "async def f():\n    async with 5:\n        pass\nf().send(None)\n",
    "async for": "async def f():\n    async for x in 5:\n        pass\nf().send(None)\n",
    "class": "class A:\n    x = [1 / n for n in (1, 0)]\n",
    "thread": "import threading\nthreading.Thread(target=lambda: 1 / 0, name='t').start()\n",
    "suggestion": "def f():\n    value = 1\n    return valeu\nf()\n",
    "interrupt": "raise KeyboardInterrupt\n",
    "exit code": "import sys\nsys.exit('bye')\n",
    "recursion": "def f():\n    f()\nf()\n",
}
OTHER_FILES = {"helper.py": "def f():\n    return None.x\nf()\n", "unparsable.py": "def (:\n"}


def test_traceback_output_and_exit_code_are_as_in_plain_python(python, project):
    for name, source in CRASHES.items():
        folder = project({"main.py": source, **OTHER_FILES})
        expected = plain(python, folder, stderr=subprocess.STDOUT)
        result = healed(python, folder, stderr=subprocess.STDOUT)
        # How many frames fit under the recursion limit is not a promise.
        texts = [re.sub(r"repeated \d+", "", each.out) for each in (result, expected)]
        assert (name, texts[0], result.code) == (name, texts[1], expected.code)
        assert len(result.crashes) <= 1, name


def test_a_module_run_with_m_too(python, project):
    folder = project(
        {"pkg/__init__.py": "", "pkg/__main__.py": "import sys\nprint(sys.argv[1:])\n1 / 0\n"}
    )
    expected, result = (
        plain(python, folder, "-m", "pkg", "-x"),
        healed(python, folder, "-m", "pkg", "-x"),
    )
    assert (result.out, result.err, result.code) == (expected.out, expected.err, expected.code)
    assert [crash["outcome"] for crash in result.crashes] == ["declined"]
