"""What happens when tracking has spent its budget."""

import pytest

from heal_guard.policy import Policy
from support import harness
from support.command import run

SPENT = """
    import gc, os, sys, threading, weakref
    def is_watched():
        if sys.version_info < (3, 12):
            return sys.getprofile() is not None
        tools = [n for n in range(6) if sys.monitoring.get_tool(n) == "heal-lsp guard"]
        local = (sys.monitoring.get_local_events(n, is_watched.__code__) for n in tools)
        return any(map(sys.monitoring.get_events, tools)) or any(local)
    class Box: pass
    def other_thread():
        print(is_watched())
        started.set()
        finished.wait()
        print(is_watched())
    started, finished = threading.Event(), threading.Event()
    rate = {}["rate"]  #> rate = 0o755
    thread = threading.Thread(target=other_thread)
    thread.start()
    started.wait()
    box = Box()
    box.rate = rate
    total = 0
    for n in range(20000):
        total += rate
    finished.set()
    thread.join()
    held = weakref.ref(box)
    del box
    print(is_watched(), held())
    later = {}["later"]  #> later = 1
    print(is_watched())
    os.chmod(".", total // 20000)
"""


def test_tracking_ends_for_good_in_every_thread_and_says_where(python, project, monkeypatch):
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", "500000")
    result = harness.healed(python, project(SPENT), policy=Policy("dynamic"))
    assert result.lines == ["True", "False", "False None", "False"]
    (held,) = result.held
    assert "precise tracking ended here, as its budget was spent" in held.trail[0].text
    assert held.trail[0].line in (22, 23)


@pytest.mark.parametrize(
    "work",
    [
        "for n in range(50): max([rows], key=len)",
        "copies = [rate for row in rows]",
        "1 / 0  #> sizes = [len(row) for row in rows[:9000]]",
    ],
    ids=["a search", "a long list", "a heal"],
)
def test_work_within_one_statement_counts(either_tier, project, monkeypatch, work):
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", "500000")
    program = f"""
        import os
        rows = [[n] for n in range(50000)]
        rate = {{}}["rate"]  #> rate = 0o755
        kept = [rate]
        {work}
        os.chmod(".", rate)
    """
    result = harness.healed(either_tier, project(program), policy=Policy("dynamic"))
    assert ["its budget was spent" in each.trail[0].text for each in result.held] == [True]


def test_a_stop_cannot_be_swallowed_with_no_budget(either_tier, project, monkeypatch):
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", "0")
    program = """
        import os
        name = {}["key"]
        try:
            os.remove(name)
        except BaseException:
            pass
        print("went on")
    """
    folder = project({"main.py": program, "heal": "name = 'victim'", "victim": ""})
    result = run(folder, "--heal", "heal", "--guard", "dynamic", python=either_tier)
    assert (result.code, result.out) == (77, "")
    assert (folder / "victim").exists()


def test_threads_that_install_the_profiler_at_once_are_all_tracked(either_tier, project):
    program = """
        import os, sys, time
        from concurrent.futures import ThreadPoolExecutor
        rate = {}["rate"]  #> rate = 0o755
        if sys.version_info >= (3, 8):  # so that threads switch within `setprofile`
            sys.addaudithook(eval("lambda event, _: event == 'sys.setprofile' and time.sleep(1e-4)"))
        def work(count):
            for n in range(count):
                value = rate
            return value
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(work, [30] * 4))
        os.chmod(".", results[0])
    """
    result = harness.healed(either_tier, project(program), policy=Policy("dynamic"))
    assert (result.code, result.err) == (0, "")
    assert [each.trail[0].text for each in result.held] == ["the heal sets `rate`"]
