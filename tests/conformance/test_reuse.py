from support.harness import healed


def test_one_decision_serves_every_matching_crash(python, project):
    folder = project("""
        def cost(price):
            return price + 1  #> price = int(price); retry()
        total = 0
        for price in ["1"] * 300:
            total += price  #> price = int(price); retry()
        for price in ["1"] * 300: total += cost(price)
        print(total)
    """)
    result = healed(python, folder, reuse=True)
    assert result.lines == ["900"]
    assert len(result.paused) == 2
    assert [crash["count"] for crash in result.crashes] == [300, 300]


def test_a_flaky_call_is_retried_for_ever_new_items(python, project):
    """No variable changes from one item to the next, and still these are not one stuck retry."""
    folder = project("""
        import itertools, operator
        class Server:
            divisors, served = itertools.cycle([0, 0, 1]), []
            def serve(self):
                while len(self.served) < 40:
                    self.served.append(operator.floordiv(1, next(self.divisors)))  #> retry()
        Server().serve()
        print(len(Server.served))
    """)
    result = healed(python, folder, reuse=True)
    assert result.lines == ["40"]
    assert len(result.paused) == 1


def test_other_operand_types_or_a_failing_heal_pause_again(python, project):
    folder = project("""
        total = 0
        for price in ["1", None, "x", "2", None, "y"]:
            total += price  #> price = int(price); retry()  #> continue
        print(total)
    """)
    result = healed(python, folder, reuse=True)
    assert result.lines == ["3"]
    assert [crash.operands[0].value.text for crash in result.paused] == ["'1'", "None", "'x'"]
    assert "invalid literal" in result.paused[2].failed_heals[0].reason


def test_a_heal_in_a_caller_is_reused_through_the_frames_that_passed(python, project):
    folder = project("""
        def parse(text):
            return int(text)  #> raise
        for text in "1x2y3z":
            print(parse(text))  #> continue
    """)
    result = healed(python, folder, reuse=True)
    assert result.lines == ["1", "2", "3"]
    assert len(result.paused) == 2
    assert [(c["site"], c["outcome"], c["count"]) for c in result.crashes] == [
        ("main.py:4", "healed", 3)
    ]


STUCK = {
    "statement": "x = [count() for _ in (1, 2)][5]  #> n = len(calls); retry()",
    "while": "while count()[5]: pass  #> retry()",
    "with": "with count() or open('/'): pass  #> retry()",
    "enter": "with count() or closed: pass  #> retry()",
    "use": "with None: pass  #> count(); use(closed)",
    "next": "for x in map(int, iter(lambda: count() or 'x', 0)): pass  #> retry()",
    "no progress": "i = 0\nwhile i < 3:\n    count()[i]  #> continue\n    i += 1",
}


def test_a_heal_that_keeps_failing_cannot_loop(python, project):
    prelude = "import atexit\ncalls = []\ndef count(): calls.append(1); return ()\n"
    prelude += (
        "closed = open(__file__); closed.close()\natexit.register(lambda: print(len(calls)))\n"
    )
    for name, statement in STUCK.items():
        result = healed(python, project(prelude + statement + "\n"), reuse=True)
        assert result.code == 1, name
        assert int(result.out) <= (1002 if name in ("next", "no progress") else 24), name
        assert result.crashes[-1]["outcome"] in ("failed", "declined"), name
