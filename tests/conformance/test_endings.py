"""The corners of the heal language. The matrix covers its plain uses."""

from support.harness import healed

FLAKY = """
class Flaky:
    def __init__(self, *items): self.items = list(items)
    def __iter__(self): print("iter"); return self
    def __next__(self):
        if not self.items: raise StopIteration
        return 12 // self.items.pop(0)  #> raise
"""


def test_pauses_before_any_cleanup_runs(python, project):
    folder = project("""
        def work(file):
            try:
                return 1 / 0  #> return file.closed, cleaned
            finally:
                cleaned.append(True)
        cleaned = []
        with open("out.txt", "w") as file:
            print(work(file)[0], cleaned)
    """)
    seen = []
    result = healed(
        python, folder, at_pause=lambda _, paused: seen.append(paused.inspect("cleaned").value.text)
    )
    assert seen == ["[]"]
    assert result.lines == ["False [True]"]


def test_a_failed_next_goes_on_with_the_same_iterator(python, project):
    folder = project(
        FLAKY
        + """
for a in Flaky(1, 0, 0, 2):  #> retry()
    print(a)
for b in map(int, ["1", "x", "3"]):  #> continue
    print(b)
for c in map(int, ["1", "x", "3"]):  #> use([7])
    print(c)
for d in map(int, ["1", "x", "3"]):  #> break
    print(d)
else:
    print("never")
for e, f in [(1, 2), (3,), (5, 6)]:  #> retry()  #> continue
    print(e + f)
"""
    )
    result = healed(python, folder, reuse=True)
    assert result.out.split() == "iter 12 6 1 3 1 7 1 3 11".split()
    assert "the item has been taken" in result.news


def test_a_failed_async_next_and_enter_are_retried(python, project):
    folder = project("""
        import asyncio
        class Source:
            items, tries = [1, 0, 2], 0
            def __aiter__(self): return self
            async def __anext__(self):
                await asyncio.sleep(0)
                if not self.items: raise StopAsyncIteration
                return 12 // self.items.pop(0)  #> raise
            async def __aenter__(self):
                await asyncio.sleep(0)
                return 1 // self.tries  #> raise
            async def __aexit__(self, *error): print("exit")
        async def main(source):
            async with source as entered:  #> source.tries = 1; retry()
                async for item in source:  #> retry()
                    print(entered, item)
        asyncio.run(main(Source()))
    """)
    assert healed(python, folder).lines == ["1 12", "1 6", "exit"]


def test_never_goes_on_with_a_spoiled_iterator(python, project):
    folder = project("""
        import itertools
        def rows():
            for text in ["1", "x", "3"]:
                yield int(text)  #> raise
        for row in rows():  #> retry()  #> continue  #> break
            print(row)
        for n, row in enumerate(rows()):  #> retry()  #> break
            print(row)
        for row in itertools.islice(map(int, "1x3"), 3):  #> retry()  #> break
            print(row)
        for a, b in zip("abc", map(int, "1x3")):  #> retry()  #> break
            print(b)
        held = rows()
        total = sum(held)  #> retry()  #> held = iter([5]); retry()
        print(total)
    """)
    result = healed(python, folder)
    assert result.out.split() == ["1", "1", "1", "1", "5"]
    assert result.news.count("the generator `rows` raised") == 4
    assert "`islice` drops its source" in result.news
    assert "out of step" in result.news


def test_a_warm_loop_knows_that_its_generator_raised(python, project):
    folder = project("""
        def rows(count):
            for n in range(count, -1, -1):
                yield 1 // n  #> raise
        def work():
            for count in (0, 1, 500):
                for row in rows(count):  #> retry()  #> continue  #> break
                    pass
                else:
                    print("never")
                print(count)
        work()
    """)
    result = healed(python, folder)
    assert result.lines == ["0", "1", "500"]
    assert [crash.statement.phase for crash in result.paused[1::2]] == ["next"] * 3


def test_the_first_item_can_be_skipped_though_it_binds_nothing(python, project):
    folder = project("""
        def work():
            for text in "x1":
                number = int(text)  #> continue
                print(number)
        work()
    """)
    assert healed(python, folder).lines == ["1"]


def test_an_ending_that_the_place_cannot_honour_is_refused(python, project):
    folder = project("""
        x = 1 / 0  #> return 1  #> break  #> continue  #> use(1)  #> x = 1
        for y in None:  #> use(5)  #> use([])
            pass
        async def stream():
            yield 1 / 0  #> return 5  #> return
        try:
            stream().asend(None).send(None)
        except StopAsyncIteration:
            print("done", x)
    """)
    result = healed(python, folder)
    assert result.lines == ["done 1"]
    for reason in (
        "not in a function",
        "not in a loop",
        "takes a value",
        "`__iter__`",
        "cannot return a value",
    ):
        assert reason in result.news


def test_raise_gives_the_next_frame_its_turn(python, project):
    folder = project("""
        def inner():
            try:
                return 1 / 0  #> raise
            except ZeroDivisionError:
                print("logged")
                raise
        def outer():
            return inner()  #> return "healed"
        print(outer())
    """)
    result = healed(python, folder)
    assert result.lines == ["logged", "healed"]
    assert [crash.site for crash in result.paused] == ["main.py:3", "main.py:8"]
    assert [(c["site"], c["raised_at"], c["outcome"], c["count"]) for c in result.crashes] == [
        ("main.py:8", "main.py:3", "healed", 1)
    ]


def test_another_error_can_take_its_place(python, project):
    folder = project("""
        def parse(text):
            return int(text)  #> raise KeyError(text)
        try:
            parse("x")
        except KeyError as error:
            print(repr(error), type(error.__context__).__name__)
    """)
    assert healed(python, folder).lines == ["KeyError('x') ValueError"]


def test_a_crash_in_a_library_or_a_failed_exit_is_healed_in_scope(python, project):
    folder = project("""
        import json
        data = json.loads("{oops")  #> data = {}
        with open("/dev/full", "w") as file:  #> print("not saved")
            file.write("x")
        print(data)
    """)
    result = healed(python, folder)
    assert result.lines == ["not saved", "{}"]
    assert result.crashes[0]["raised_at"].startswith("json/decoder.py:")
    assert result.paused[1].statement.phase == "rest"


def test_no_heal_can_leave_a_local_unbound_for_later_code(python, project):
    folder = project("""
        def skipped(z):
            x = 1 / z  #> pass  #> x = 0
            return [x]
        def deleted(z, kept):
            x = 1 / z  #> x = 1; del kept  #> z = 1; del kept; retry()  #> x = 2
            return [x, kept]
        def unused(z, spare):
            x = 1 / z  #> del spare
            return "fine"
        def half_deleted(a, items):
            del items[a], a, items["b"]  #> retry()  #> pass
            return items
        def partly(z):
            while 1 / z:  #> pass  #> return "left"
                x = 1
                break
            else:
                x = 2
            return [x]
        print(skipped(0), deleted(0, 5), unused(0, 1), half_deleted("a", {"a": 1}))
        print(partly(0))
    """)
    result = healed(python, folder)
    assert result.lines[0] == "[0] [2, 5] fine {}"
    assert "it leaves `x` unbound, and line 3 reads it" in result.news
    assert result.news.count("it leaves `kept` unbound") == 2
    assert result.lines[1:] == ["left"] or "UnboundLocalError" in result.err
    assert result.code in (0, 1)


def test_names_go_where_the_code_looks_for_them(python, project):
    folder = project("""
        row = "the module's"
        def tax(price):
            return price * RATE  #> row = 2; RATE = row; retry()
        def counter():
            step = None
            def bump(n):
                return n + step  #> step = 3; retry()
            return bump(1), step
        class Config:
            size = int("x")  #> scratch = 4; size = scratch
        def comprehension(limit):
            kept = [n for n in None]  #> kept = [n for n in range(5) if n < limit]
            return kept
        lazy = None + 1  #> k = 2; lazy = (n * k for n in range(3))
        print(tax(5), row, counter(), Config.size, hasattr(Config, "scratch"), comprehension(2), list(lazy))
    """)
    assert healed(python, folder).lines == ["10 the module's (4, 3) 4 False [0, 1] [0, 2, 4]"]


def test_private_names_and_super_work_in_a_method(python, project):
    folder = project("""
        class Base:
            def size(self): return 2
        class Box(Base):
            def __init__(self): self.__width = "3"
            def size(self):
                return self.__width + 1  #> self.__width = int(self.__width) * super().size(); retry()
        print(Box().size())
    """)
    assert healed(python, folder).lines == ["7"]


def test_a_heal_that_fails_halfway_is_undone(python, project):
    steps = (
        "n = 9; box.a = 9; box.new = 9; del box.b; d['k'] = 9; d['new'] = 9; del d['j']; items.append(9); "
        "items[0] = 9; items.sort(); items += [9]; seen.add(9); G = 9; shared = 9; fresh = 9; effect(); 1 / 0"
    )
    folder = project(f"""
        class Box: pass
        G = 1
        def effect(): print("effect")
        def work():
            n, box, d, items, seen, shared = 1, Box(), dict(j=1, k=2), [3, 2], set(), 1
            box.a = box.b = 1
            fresh = None + G  #> {steps}  #> pass
            print(n, vars(box), d, items, seen, G, (lambda: shared)(), "fresh" in locals())
        work()
    """)
    result = healed(python, folder)
    assert result.lines == ["effect", "1 {'a': 1, 'b': 1} {'j': 1, 'k': 2} [3, 2] set() 1 1 False"]
    assert "ZeroDivisionError" in result.news
    assert "cannot be undone: a call of effect" in result.news


def test_objects_are_freed_as_early_as_in_plain_python(python, project):
    folder = project("""
        class Noisy:
            def __del__(self): print("freed")
        def work():
            held = Noisy()
            x = 1 / 0  #> x = 1
            del held
            print("after")
        work()
    """)
    assert healed(python, folder).lines == ["freed", "after"]


def test_the_programs_own_jumps_get_past_a_with(python, project):
    folder = project("""
        import contextlib
        @contextlib.contextmanager
        def told(name):
            yield name, 0
            print("left", name)
        def job():
            n = 0
            while n < 9:
                n += 1
                with told("outer") as (name, _), told("inner"):
                    if n == 1: continue
                    for _ in "x":
                        with told("loop"): break
                    n / (n - 2)  #> continue
                    n / (n - 3)  #> break
                print("never")
            else:
                print("never")
            print(n, sorted(locals()))
        job()
    """)
    round_ = ["left loop", "left inner", "left outer"]
    assert healed(python, folder).lines == [*round_[1:], *round_ * 2, "3 ['_', 'n', 'name']"]


def test_retries_in_a_loop_leave_nothing_behind(python, project):
    folder = project("""
        def job():
            for turn in range(30):
                a = b = c = d = e = turn % 2
                x = 1 // a  #> a = 1; retry()
                yield 1 // b  #> b = 1; retry()
                yield 1 // c  #> use(7)
                if 1 // d:  #> d = 1; retry()
                    yield len(locals())
                while 1 // e > 1:  #> e = 1; retry()
                    print("never")
                yield len(locals())
        found = list(job())
        print(found == [1, 7, 7, 7, 1, 1, 7, 7] * 15 or found)
    """)
    result = healed(python, folder, reuse=True)
    assert (result.lines, len(result.paused)) == (["True"], 5)


def test_an_interrupted_loop_frees_its_iterator_at_the_next_statement(python, project):
    folder = project("""
        class Source:
            def __iter__(self): return self
            def __next__(self): raise KeyboardInterrupt
            def __del__(self): print("freed")
        def job():
            for turn in range(2):
                try:
                    for item in Source(): pass
                except KeyboardInterrupt:
                    pass
                turn += 1
                print(sorted(locals()))
        job()
    """)
    assert healed(python, folder).lines == ["freed", "['turn']"] * 2


def test_a_crash_just_under_the_recursion_limit_pauses_where_it_is(python, project):
    folder = project("""
        def down(n, price):
            if n: return down(n - 1, price)
            return price * 1.5  #> return "healed"
        print(down(980, "4"), __import__("sys").getrecursionlimit())
    """)
    assert healed(python, folder).lines == ["healed 1000"]


def test_a_recursion_error_can_be_healed(python, project):
    folder = project("""
        def depth(n):
            return depth(n + 1)  #> return "bottom"
        print(depth(0))
    """)
    assert healed(python, folder).lines == ["bottom"]


def test_the_deepest_nesting_still_runs(python, project):
    loops = "".join("    " * n + f"for i{n} in [0]:\n" for n in range(20))
    shallower = "".join("    " * n + f"for j{n} in [0]:\n" for n in range(14))
    chain = "if x == 0: pass\n" + "".join(
        f"elif x == {n}: print(1 // 0)  #> print({n})\n" for n in range(1, 60)
    )
    source = (
        f"{loops}{'    ' * 20}print('deep')\n{shallower}{'    ' * 14}x = 1 / 0  #> x = 59\n{chain}"
    )
    assert healed(python, project(source)).lines == ["deep", "59"]


def test_a_function_too_long_for_short_jumps(python, project):
    filler = "".join(f"    v{n} = total + {n}.5\n" for n in range(1500))
    source = f"def f(total):\n  for k in (0, 1):\n    x = 1 / k  #> continue\n{filler}    return x / 0  #> return v1499\n"
    assert healed(python, project(source + "print(f(1))\n")).lines == ["1500.5"]


def test_two_threads_crash_at_once(python, project):
    folder = project("""
        import threading
        gate, results = threading.Barrier(4), {}
        def work(text):
            gate.wait()
            results[text] = text + 1  #> results[text] = int(text) + 1
        threads = [threading.Thread(target=work, args=(str(n),)) for n in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(sorted(results.items()))
    """)
    result = healed(python, folder, reuse=True)
    assert result.lines == ["[('0', 1), ('1', 2), ('2', 3), ('3', 4)]"]
    assert [crash["count"] for crash in result.crashes] == [4]
