"""What is remembered of a handled error saves work, and never hides a crash."""

from support.harness import healed, plain


def test_an_error_that_was_handled_pauses_once_the_same_place_will_not_handle_it(python, project):
    folder = project("""
        import contextlib
        def fail(kind=KeyError): raise kind  #> print("healed")
        def deep(n, *kind): deep(n - 1, *kind) if n else fail(*kind)
        def by_class(kind):
            try: deep(9, kind)
            except KeyError: pass
        def by_variable(kinds):
            try: deep(2)
            except kinds: pass
        def by_global():
            try: fail()
            except KINDS: pass
        def by_condition(strict):
            try: fail()
            except KeyError:
                if strict: raise
        def insist(strict):
            if strict: raise ValueError
        def by_helper(strict):
            try: fail()
            except KeyError: insist(strict)
        def by_manager(kind):
            with contextlib.suppress(kind): fail()
        class Plain:
            @property
            def size(self): fail(AttributeError)
        class Lenient(Plain):
            def __getattr__(self, name): pass
        for KINDS in (KeyError, KeyError, ValueError):
            strict = KINDS is ValueError
            by_class(KINDS), by_variable(KINDS), by_global(), by_condition(strict)
            by_helper(strict), by_manager(KINDS), (Plain() if strict else Lenient()).size
            print("round")
    """)
    assert healed(python, folder).lines == ["round", "round", *["healed"] * 7, "round"]


REMEMBERED = """
import contextlib, errno, types
def fail(kind=KeyError, *arguments): raise kind(*arguments)  #> print("healed")
class Quiet:
    def __init__(self, kind): self.kind = kind
    def __enter__(self): return self
    def __exit__(self, kind, error, trace): return kind is not None and issubclass(kind, self.kind)
@contextlib.contextmanager
def ignoring(kind):
    try: yield
    except kind: pass
class Costly:
    @property
    def strict(self): print("a property ran"); return False

def by_errno(number):
    try: fail(OSError, number, "no")
    except OSError as error:
        if error.errno != errno.ENOENT: raise
def by_message(text):
    try: fail(ValueError, text)
    except ValueError as error:
        if "busy" not in str(error): raise
def by_count(left):
    try: fail()
    except KeyError:
        if left - 1 == 0: raise
def by_attribute(options):
    try: fail()
    except KeyError:
        if options.strict: raise
def by_item(options):
    try: fail()
    except KeyError:
        if options["strict"]: raise
def by_contents(kinds):
    try: fail()
    except KeyError as error:
        if type(error) not in kinds: raise
def by_size(errors):
    try: fail()
    except KeyError:
        if len(errors) > 1 or not errors: raise
def by_identity(pair):
    first, second = pair
    try: fail()
    except KeyError:
        if first is not second: raise
def by_global(value):
    global STRICT
    STRICT = value
    try: fail()
    except KeyError:
        if STRICT: raise
def by_tuple(kinds):
    try: fail()
    except kinds: pass
def by_manager(manager):
    with manager: fail()
def by_class(kind):
    with Quiet(kind): fail()
def by_generator(kind):
    with ignoring(kind): fail()
def by_stack(kind):
    with contextlib.ExitStack() as stack:
        stack.enter_context(Quiet(kind))
        fail()
def make():
    strict = False
    def insist():
        if strict: raise ValueError
    def by_closure(value):
        nonlocal strict
        strict = value
        try: fail()
        except KeyError: insist()
    return by_closure
def by_caller(strict):
    try: by_count(1)
    except KeyError:
        if strict: raise

one, Options = Quiet(None), types.SimpleNamespace
for case, handled, unhandled in [
    (by_errno, [errno.ENOENT], errno.EACCES),
    (by_message, ["busy", "too busy"], "broken"),
    (by_count, range(2, 40), 1),
    (by_attribute, [Options(strict=False), Costly()], Options(strict=True)),
    (by_item, [{"strict": 0}], {"strict": 1}),
    (by_contents, [[KeyError]], [ValueError]),
    (by_size, [[1]], [1, 2]),
    (by_size, [[1]], []),
    (by_identity, [(one, one)], (one, Quiet(None))),
    (by_global, [False], True),
    (by_tuple, [(KeyError, OSError)], (ValueError, OSError)),
    (by_manager, [Quiet(KeyError), contextlib.suppress(KeyError)], Quiet(ValueError)),
    (by_class, [KeyError], ValueError),
    (by_generator, [KeyError], ValueError),
    (by_stack, [KeyError], ValueError),
    (make(), [False], True),
    (by_caller, [False], True),
]:
    for value in [*handled] * 5 + [unhandled]:
        case(value)
"""


def test_an_error_that_values_let_pass_pauses_once_they_change(python, project):
    result = healed(python, project(REMEMBERED))
    assert result.lines == ["healed"] * 3 + ["a property ran"] * 5 + ["healed"] * 14
    assert (result.err, {crash.site for crash in result.paused}) == ("", {"main.py:2"})


def test_checking_a_variable_neither_keeps_values_alive_nor_loses_names(python, project):
    folder = project("""
        class Held:
            def __del__(self): print("freed")
        def fail(): raise KeyError
        def work(kind, held, code):
            held = held()
            if code: exec(code)
            for _ in range(9):
                try: fail()
                except kind: pass
            del held
            print("after")
            print(locals().get("made"))
        work(KeyError, Held, "")
        work(KeyError, list, "made = 1")
    """)
    lines = healed(python, folder).lines
    assert (lines, lines[:2]) == (plain(python, folder).lines, ["freed", "after"])


def test_a_way_that_is_known_is_not_worked_out_again(python, project):
    folder = project("""
        import contextlib, errno, sys, threading
        @contextlib.contextmanager
        def ignoring(kind):
            try: yield
            except kind: pass
        def work(lock=threading.Lock(), expected=(errno.ENOENT, errno.EEXIST)):
            try:
                with lock: raise OSError(errno.ENOENT, "gone")
            except OSError as error:
                if error.errno not in expected: raise
            with ignoring(KeyError): {}[1]
        calls = []
        for turn in range(9):
            sys.setprofile(lambda frame, *_: turn > 5 and calls.append(frame.f_code.co_name))
            work()
        print("recall" in calls, "predict" in calls)
    """)
    assert healed(python, folder).lines == ["True False"]
