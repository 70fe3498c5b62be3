"""An error in a worker thread is followed to whoever asks for its result."""

from support.harness import healed, plain


def test_a_future_is_in_doubt_until_its_result_is_asked_for(python, project):
    folder = project("""
        from concurrent.futures import ThreadPoolExecutor
        def inner(): return 1 / 0
        def work(): return inner()
        def awaited():
            import time; time.sleep(0.3); 1 / 0
        with ThreadPoolExecutor() as pool:
            try: pool.submit(awaited).result()
            except ZeroDivisionError: print("handled")
            future = pool.submit(work); future.exception()
            print(future.result())  #> print("healed")
            pool.submit(work)
    """)
    result = healed(python, folder)
    assert result.lines == ["handled", "healed"]
    assert [(c.site, c.may_be_handled) for c in result.paused] == [
        ("main.py:2", True),
        ("main.py:10", False),
        ("main.py:2", True),
    ]
    assert [c["outcome"] for c in result.crashes] == ["healed", "declined"]


def test_a_thread_that_is_ready_for_an_error_gets_it_in_time(python, project):
    folder = project("""
        import asyncio, threading
        from concurrent.futures import ThreadPoolExecutor
        failing = threading.Event()
        def work():
            failing.set()
            1 / 0
        __import__("sys").setswitchinterval(1)
        with ThreadPoolExecutor() as pool:
            future = pool.submit(work)
            failing.wait()
            try: future.result(timeout=0)
            except ZeroDivisionError: print("in time")

        async def task():
            await asyncio.sleep(0.1)
            1 / 0
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        try: asyncio.run_coroutine_threadsafe(task(), loop).result()
        except ZeroDivisionError: print("from the loop")
    """)
    result = healed(python, folder)
    assert result.lines == plain(python, folder).lines == ["in time", "from the loop"]
    assert result.paused == []


def test_a_loop_over_as_completed_that_catches_errors_gets_them(either_tier, project):
    folder = project("""
        import time
        from concurrent.futures import ThreadPoolExecutor, as_completed
        def work(kind):
            time.sleep(0.2)
            raise kind  #> return "healed"
        with ThreadPoolExecutor() as pool:
            for future in as_completed([pool.submit(work, each) for each in (KeyError, OSError)]):
                try: print(future.result())
                except KeyError: print("caught")
    """)
    result = healed(either_tier, folder)
    assert (sorted(result.lines), len(result.paused)) == (["caught", "healed"], 1)


def test_a_worker_s_error_is_fatal_if_the_main_thread_is_sure_to_meet_it(python, project):
    folder = project("""
        import time
        from concurrent.futures import ThreadPoolExecutor, as_completed
        def work(n):
            time.sleep(0.1 if n else 0.3)
            return 1 / (n - 1)  #> return 0
        def collect(pool):
            for future in as_completed([pool.submit(work, n) for n in (0, 1)]):
                future.result()
        def first(pool):
            for each in pool.map(work, [0, 1]):
                return each
        with ThreadPoolExecutor(2) as pool:
            pool.submit(work, 1).result()
            list(pool.map(work, [0, 1]))
            list(pool.map(work, (time.sleep(n / 5) or n for n in (1, 2))))
            collect(pool)
            try: list(pool.map(work, [0, 1]))
            except ZeroDivisionError: print("handled")
            try: collect(pool)
            except ZeroDivisionError: print("handled")
            first(pool)
            next(pool.map(work, [0, 1]))
    """)
    result = healed(python, folder)
    assert result.lines == ["handled"] * 2
    assert [crash.may_be_handled for crash in result.paused] == [False] * 4 + [True] * 2
