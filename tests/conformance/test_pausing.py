"""An error that the program will not handle pauses, and no other does."""

import pytest

from support.harness import healed, plain

HANDLED = """
import asyncio, contextlib, copy, errno, functools, sys, threading, unittest

def fail(kind=KeyError, *arguments):
    raise kind(*arguments)

try: fail()
except LookupError: pass
try: fail()
except (ValueError, KeyError): pass
try: fail()
except: pass

def by_argument(kinds):
    try: fail()
    except kinds: return
by_argument(KeyError)

def wrapped():
    try: fail()
    except KeyError as error: raise ValueError from error
try: wrapped()
except ValueError: pass

try: fail(OSError, errno.ENOENT, "gone")
except OSError as error:
    if error.errno != errno.ENOENT: raise

for attempt in range(3):
    try:
        if attempt < 2: fail()
    except KeyError:
        if attempt == 2: raise

with contextlib.suppress(KeyError): fail()
with open(__file__), contextlib.suppress(KeyError), open(__file__): fail()
with contextlib.ExitStack() as stack:
    stack.enter_context(contextlib.suppress(KeyError))
    fail()
with contextlib.suppress(KeyError) if sys else contextlib.nullcontext(): fail()

class Quiet:
    def __init__(self, kind): self.kind = kind
    def __enter__(self): return self
    def __exit__(self, kind, error, trace): return kind is not None and issubclass(kind, self.kind)
with Quiet(KeyError): fail()
def quietly(): return Quiet(KeyError)
with quietly(): fail()

@contextlib.contextmanager
def ignoring(kind):
    try: yield
    except kind: pass
with ignoring(KeyError): fail()
manager = ignoring(KeyError)
with manager: fail()
ignoring(KeyError)(fail)()

case = unittest.TestCase()
with case.assertRaises(KeyError): fail()
case.assertRaises(KeyError, fail)

class Protocols:
    def __getattr__(self, name): raise AttributeError(name)
    def __getitem__(self, index): return [1, 2][index]
    def __len__(self): raise TypeError
class Lazy:
    @property
    def size(self): return self.missing
class Fallback(Lazy):
    def __getattr__(self, name):
        if name != "size": raise AttributeError(name)
class Counter:
    def __iter__(self): return self
    def __next__(self): return next(iter(()))
    def __aiter__(self): return self
    async def __anext__(self): raise StopAsyncIteration
hasattr(Protocols(), "x"), getattr(Protocols(), "x", None), copy.copy(Protocols()), list(Protocols())
hasattr(Lazy(), "size"), Fallback().size, list(Counter()), next(Counter(), None)
class Cached(Protocols):
    total = property(__import__("functools").partial(getattr, Protocols(), "_cache"))
Cached().total
from collections.abc import Mapping
class Table(Mapping):
    def __getitem__(self, key): raise KeyError(key)
    __iter__ = __len__ = None
Table().get("x"), "x" in Table()

def generator():
    yield fail()
try: list(generator())
except KeyError: pass
def closed():
    yield 1
    yield 2
for _ in closed(): break

try: import broken
except ImportError: pass

async def failing():
    await asyncio.sleep(0)
    fail()
async def sleeper(): await asyncio.sleep(9)
async def main():
    async for _ in Counter(): pass
    for start in (lambda c: c, asyncio.ensure_future, asyncio.gather, asyncio.shield, lambda c: asyncio.wait_for(c, 9)):
        try: await start(failing())
        except KeyError: pass
    await asyncio.gather(failing(), return_exceptions=True)
    task = asyncio.ensure_future(sleeper())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
asyncio.run(main())
try: asyncio.run(failing())
except KeyError: pass

try: fail(KeyboardInterrupt)
except KeyboardInterrupt: pass
print("done")
try: fail()
except KeyError: sys.exit(3)
"""


def test_an_error_that_the_program_handles_never_pauses(python, project):
    folder = project({"main.py": HANDLED, "broken.py": "import no_such_module\n"})
    result = healed(python, folder)
    assert [(crash.site, crash.stack[-1].location) for crash in result.paused] == []
    assert (result.out, result.err, result.code) == ("done\n", "", 3)


UNHANDLED = """
import asyncio, contextlib, errno, tempfile, threading
healed = []
def fail(kind=KeyError, *arguments):
    raise kind(*arguments)  #> healed.append(1)

try: fail()
except ValueError: pass
try: fail()
finally: pass
try: fail()
except KeyError: print("logged"); raise
try:
    try: fail()
    except KeyError as error: raise ValueError from error
except KeyError: pass
try: fail(OSError, errno.EACCES, "denied")
except OSError as error:
    if error.errno != errno.ENOENT: raise
def reraise(error): raise error
try: fail()
except KeyError as error: reraise(error)
try: pass
except KeyError: pass
else: fail()
try: fail(ValueError) if not healed else [][0]
except IndexError: result = fail()
except KeyError: pass
for attempt in [2]:
    try: fail()
    except KeyError:
        if attempt == 2: raise

with contextlib.suppress(ValueError): fail()
with threading.Condition(), tempfile.NamedTemporaryFile(), contextlib.ExitStack(): fail()
@contextlib.contextmanager
def rollback():
    try: yield
    except Exception: print("rolled back"); raise
with rollback(): fail()
class Quiet:
    def __enter__(self): pass
    def __exit__(self, kind, error, trace): return isinstance(error, ValueError)
with Quiet(): fail()

class Thing:
    @property
    def size(self): return fail(AttributeError)
Thing().size
fail(StopIteration)
try: later = lambda: fail()
except KeyError: pass
later()
thread = threading.Thread(target=fail); thread.start(); thread.join()

async def failing():
    await asyncio.sleep(0)
    fail()
async def main():
    await failing()
    await asyncio.ensure_future(failing())
    await asyncio.gather(failing())
    await asyncio.wait_for(failing(), 9)
asyncio.run(main())
print(len(healed))
"""


def test_an_error_that_the_program_does_not_handle_pauses_where_it_is_raised(python, project):
    result = healed(python, project(UNHANDLED))
    assert (result.out, result.err) == ("21\n", "")
    assert {(crash.site, crash.may_be_handled) for crash in result.paused} == {("main.py:4", False)}


def test_task_groups_and_except_star(python, project):
    if python.version < (3, 11):
        pytest.skip("3.11 brought them")
    folder = project("""
        import asyncio
        async def fail(kind):
            await asyncio.sleep(0)
            raise kind  #> print("healed", kind.__name__)
        async def main(kind):
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(fail(kind))
            except* KeyError:
                print(1 / 0)  #> return  #> print("handled")
        asyncio.run(main(KeyError))
        asyncio.run(main(ValueError))
    """)
    result = healed(python, folder)
    assert result.lines == ["handled", "healed ValueError"]
    assert "Python does not allow it in this block" in result.news


def test_under_unittest_a_crash_pauses_and_a_failed_assertion_does_not(python, project):
    folder = project(
        {
            "logic.py": "def half(n):\n    assert n % 2 == 0  #> pass\n    return n // 2\n",
            "checks.py": """
            import unittest, logic
            class Checks(unittest.TestCase):
                def test_crash(self):
                    with self.subTest(): self.assertEqual(logic.half(5), 2)
                def test_wrong(self): self.assertEqual(1, 2)
                def test_bare(self): assert 1 == 2
                def test_skip(self): self.skipTest("no")
        """,
        }
    )
    result = healed(python, folder, "-m", "unittest", "checks")
    assert [crash.site for crash in result.paused] == ["logic.py:2"]
    assert "FAILED (failures=2, skipped=1)" in result.err


def test_a_function_with_builtins_of_its_own_keeps_its_error(python, project):
    folder = project("""
        import types
        def divide(): return 1 / 0
        try: types.FunctionType(divide.__code__, {"__builtins__": {}})()
        except Exception as error: print(repr(error), error.__context__)
    """)
    assert healed(python, folder).out == plain(python, folder).out


CHANGED_ON_THE_WAY = """
import contextlib, logging, time, unittest
def fail(): raise KeyError  #> print("healed")
class Client:
    def __init__(self): self.connected, self.tries, self.seen = False, 1, {"it": False}
    def reconnect(self): self.connected = True
    def __enter__(self): return self
    def __exit__(self, *_): self.reconnect(); return self.connected
token = None
def refresh():
    global token
    token = "new"

client, failed = Client(), []
try: fail()
except KeyError:
    client.reconnect()
    if not client.connected: raise
try: fail()
except KeyError:
    failed.append(1)
    if not failed: raise
try: fail()
except KeyError:
    client.seen["it"] = True
    if not client.seen["it"]: raise
try: fail()
except KeyError:
    refresh()
    if token is None: raise
with Client(): fail()
done = False
try:
    try: fail()
    finally: done = True
except KeyError:
    if not done: raise
def closing(client):
    try: fail()
    finally: client.reconnect()
client = Client()
try: closing(client)
except KeyError:
    if not client.connected: raise

class Skipping:
    def __enter__(self): self.inner = contextlib.suppress(KeyError)
    def __exit__(self, *error): return self.inner.__exit__(*error)
class Stacking:
    def __init__(self, kind): self.kind, self.other = kind, None; self.stack = contextlib.ExitStack()
    def __enter__(self): self.stack.enter_context(contextlib.suppress(KeyError))
    def __exit__(self, *error): return self.stack.__exit__(*error)
def inner():
    try: yield
    except KeyError: pass
@contextlib.contextmanager
def outer(): yield from inner()
with Skipping(): fail()
with Stacking(None): fail()
with outer(): fail()
class Known(unittest.TestCase):
    @unittest.expectedFailure
    def runTest(self): fail()
print(len(Known().run().expectedFailures))

class Budget:
    seen = 0
    def __enter__(self): pass
    def __exit__(self, *_): self.seen += 1; return self.seen <= 9
class Counting(contextlib.suppress):
    def __exit__(self, *error): return super().__exit__(*error)
def skip(kind, *_): return kind is KeyError
with Budget(): fail()
with Counting(KeyError): fail()
for callback in (skip, lambda *_: True):
    with contextlib.ExitStack() as stack: stack.push(callback); fail()
def tagging():
    try: fail()
    except KeyError as error: error.skippable = True; raise
try: tagging()
except KeyError as error:
    if not getattr(error, "skippable", False): raise
def translate(error):
    if repr(error).startswith("Key"): raise OSError from error
@contextlib.contextmanager
def translating():
    try: yield
    except Exception as error: translate(error); raise
def verify(is_right):
    if not is_right: raise OSError
try:
    with translating(): fail()
except OSError: pass
try:
    try: fail()
    finally: verify(False)
except OSError: pass

with Counting(OSError): fail()
with contextlib.ExitStack() as stack: stack.callback(len, ""); fail()
def is_transient(error): return isinstance(error, OSError)
tries = 2
try: fail()
except KeyError as error:
    tries += 1
    if tries >= 3 and not is_transient(error): raise

RETRIED = [OSError]
try: fail()
except KeyError as error:
    client.reconnect(); logging.debug("no"); time.sleep(0)
    if client.tries == 1 and type(error) not in RETRIED: raise
client = Client()
try: fail()
except KeyError:
    print("logged")
    if not client.connected: raise
"""


def test_a_condition_is_not_judged_by_what_a_handler_is_about_to_change(python, project):
    result = healed(python, project(CHANGED_ON_THE_WAY))
    assert (result.lines, result.err) == (["1", *["healed"] * 5], "")


def test_the_handlers_of_code_without_source_are_read(python, project):
    folder = project('''
        import json
        def fail(kind): raise kind  #> print("healed", kind.__name__)
        exec("""
        def render(kind):
            try: {}[0]
            except KeyError: pass
            try:
                try: fail(kind)
                except (KeyError, json.JSONDecodeError): print("first")
                except OSError: print("second")
            finally: kind = None
        """)
        render(KeyError), render(OSError), render(TypeError)
    ''')
    result = healed(python, folder)
    assert result.lines == ["first", "second", "healed TypeError"]
    assert [crash.may_be_handled for crash in result.paused] == [False]


def test_an_exit_that_asks_a_helper_is_followed(python, project):
    folder = project("""
        import contextlib
        class Context:
            def __init__(self): self.stack, self.depth = contextlib.ExitStack(), 1
            def __enter__(self): return self
            def __exit__(self, kind, error, trace):
                self.depth -= 1
                result = None
                if self.depth == 0: result = self.close(kind, error, trace)
                return result
            def close(self, kind, error, trace):
                result = self.stack.__exit__(kind, error, trace)
                self.stack = contextlib.ExitStack()
                return result
        for kind in (KeyError, ValueError):
            context = Context()
            with context:
                context.stack.enter_context(contextlib.suppress(KeyError))
                raise kind  #> print("healed", kind.__name__)
    """)
    assert healed(python, folder).lines == ["healed ValueError"]
