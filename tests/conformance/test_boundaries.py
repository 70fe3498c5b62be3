"""A catch-all that the user declares a boundary does not handle an error."""

from support import command
from support.harness import healed

WORKER = """
def work(n):
    return 1 / n  #> return "healed"

def unmarked():
    try: return work(0)
    except Exception: return "caught"

def on_the_clause():
    try: return 1 / 0  #> return "healed"
    except ZeroDivisionError:  # heal: boundary
        return "caught"

def on_the_try():
    try:  # heal: boundary
        return work(0)
    except: return "caught"

# heal: boundary
def above_the_def(fail):
    try: return fail()
    except KeyError: return "caught"
    except Exception: return "caught"

class Loop:
    def run(self):  # heal: boundary
        try: return self.step()
        except BaseException: return "caught"
    def step(self):
        try: {}[0]
        except Exception: pass
        return work(0)

for _ in range(2):
    print(unmarked(), on_the_clause(), on_the_try(), Loop().run())
    print(above_the_def(lambda: work(0)), above_the_def(lambda: {}[0]))
"""


def test_a_comment_declares_a_boundary(python, project):
    result = healed(python, project(WORKER))
    assert result.lines == ["caught healed healed healed", "healed caught"] * 2
    assert not any(crash.may_be_handled for crash in result.paused)


def test_the_settings_declare_a_boundary_even_in_code_that_was_cached(either_tier, project):
    serve = "try: print(1 / 0)\n{0}except Exception: print('logged')\n"
    folder = project(
        {
            "main.py": f"import jobs\ndef serve():\n    {serve.format('    ')}"
            "serve(), jobs.Worker().run(), jobs.run()\n",
            "jobs.py": f"class Worker:\n    def run(self):\n        {serve.format('        ')}"
            f"def run():\n    {serve.format('    ')}",
        }
    )
    assert command.run(folder, "--healer", "none", python=either_tier).crashes == []
    project({"heal-lsp.toml": 'boundaries = ["main.serve", "jobs.Worker.run"]'})
    result = command.run(folder, "--healer", "none", python=either_tier)
    assert [crash["site"] for crash in result.crashes] == ["main.py:3", "jobs.py:3"]
    assert result.lines == ["logged"] * 3
