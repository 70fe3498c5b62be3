"""A program that crashes among values that are hostile by accident."""

HOSTILE = r"""
    import os, sys
    touched = []
    class Loud:
        def __repr__(self): touched.append("repr"); return "loud"
        def __len__(self): touched.append("len"); return 1
        def __eq__(self, other): touched.append("eq"); return False
        def __iter__(self): touched.append("iter"); return iter(())
        def __getattr__(self, name): touched.append(name); raise RuntimeError(name)
        @property
        def __class__(self): touched.append("class"); return int
    class Raises:
        def __repr__(self): raise SystemExit(9)
    class Loops:
        def __repr__(self):
            while True: pass
    class Odd(dict):
        def items(self): touched.append("items"); raise KeyError
    cycle = []; cycle.append({"self": cycle})
    nested = []
    for _ in range(100_000): nested = [nested]
    def deep(n, *values):
        if n:
            return deep(n - 1, *values)
        loud, raises, loops, huge, cycle, nested, odd, number, text, rows = values
        price = "2.5"
        total = price + 1.0 if values else None
        return total, next(rows), touched
    sys.setrecursionlimit(1100)
    rows = (n for n in range(3))
    print(*deep(1000, Loud(), Raises(), Loops(), bytes(2 << 30), cycle, nested, Odd(a=1), 7 ** 20_000, "\udc80\0" * 10**6, rows))
    sys.stdout.flush(); os._exit(0)
"""
