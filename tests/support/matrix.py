"""Cross scopes, enclosing blocks, failing statements and endings into one program.

Each case also has a twin in which the heal is written into the source, as the contract reads.
Plain Python running the twins is the oracle.
"""

import itertools
import random
import textwrap

PRELUDE = """
import asyncio, sys, threading
log = []
def note(*what): log.append(what); return what[-1]
class Manager:
    def __init__(self, name, works=True): self.name, self.works = name, works
    def __enter__(self): 1 / self.works; return note("enter", self.name)
    def __exit__(self, kind, *rest): note("exit", self.name, kind and kind.__name__)
    async def __aenter__(self): await asyncio.sleep(0); return self.__enter__()
    async def __aexit__(self, *error): await asyncio.sleep(0); self.__exit__(*error)
class Flaky:
    def __init__(self, *items): self.items = list(items)
    def __iter__(self): note("iter"); return self
    def __next__(self):
        if not self.items: raise StopIteration
        return self.fetch()
    def __aiter__(self): note("aiter"); return self
    async def __anext__(self):
        await asyncio.sleep(0)
        if not self.items: raise StopAsyncIteration
        return self.fetch()
    def fetch(self): return 12 // self.items.pop(0)
async def later(value):
    await asyncio.sleep(0)
    return 6 // value
def run(coroutine):
    loop = asyncio.new_event_loop()
    try: return loop.run_until_complete(coroutine)
    finally: loop.close()
async def drain(generator): return [item async for item in generator]
def show(name, result):
    print(name, result, log, sys.exc_info()[0]); del log[:]
"""

SCOPES = {
    "function": "def case():\n    BODY\n    return 'end'\nshow(NAME, case())",
    "closure": "def case():\n    BODY\n    return (lambda: d)()\nshow(NAME, case())",
    "method": "class Case:\n    def go(self):\n        BODY\nshow(NAME, Case().go())",
    "module": "BODY\nshow(NAME, None)",
    "class": "class Case:\n    BODY\nshow(NAME, sorted(n for n in vars(Case) if 'heal' in n))",
    "generator": "def case():\n    yield 0\n    BODY\n    yield 9\nshow(NAME, list(case()))",
    "coroutine": "async def case():\n    BODY\n    return 'end'\nshow(NAME, run(case()))",
    "async generator": "async def case():\n    yield 0\n    BODY\nshow(NAME, run(drain(case())))",
    "thread": "def case():\n    BODY\nt = threading.Thread(target=case); t.start(); t.join()\nshow(NAME, None)",
}
FUNCTIONS = set(SCOPES) - {"module", "class"}
ASYNC = {"coroutine", "async generator"}
GENERATORS = {"generator", "async generator"}

BLOCKS = {
    "for": "for iN in range(2):\n    BODY\nelse:\n    note('for-else')",
    "while": "nN = 0\nwhile nN < 2:\n    nN += 1\n    BODY\nelse:\n    note('while-else')",
    "async for": "async for iN in Flaky(1, 2):\n    BODY",
    "for-else": "for iN in range(1):\n    pass\nelse:\n    BODY",
    "if": "if note(True):\n    BODY\nelse:\n    note('else')",
    "with": "with Manager('aN'), Manager('bN') as mN:\n    BODY",
    "async with": "async with Manager('cN'):\n    BODY",
    "try": "try:\n    BODY\nexcept KeyError:\n    note('never')\nfinally:\n    note('finally')",
    "except": "try:\n    {}[0]\nexcept KeyError as eN:\n    BODY\nfinally:\n    note('finally')",
    "try-else": "try:\n    note('try')\nexcept KeyError:\n    pass\nelse:\n    BODY\nfinally:\n    note('finally')",
    "finally": "try:\n    note('try')\nfinally:\n    BODY",
    "finally, raising": "try:\n    try:\n        {}[0]\n    finally:\n        BODY\nexcept KeyError:\n    note('caught')",
    "finally, returning": "try:\n    if note(True): RETURN\nfinally:\n    BODY",
    "match": "match note(1):\n    case 1:\n        BODY\n    case _:\n        note('never')",
}
LOOPS = {"for", "while", "async for"}

# The failing statement, with @ at the end of its failing line; then heals with their twins.
_RETRY = "d = 2; retry()"
STATEMENTS = {
    "assign": ("x = 6 // d @", {_RETRY: None, "x = 7": "x = 7"}),
    "call": ("note(1, 6 // d) @", {_RETRY: None}),
    "one line": ("x = 1; x = 6 // d; note(x) @", {_RETRY: None}),
    "comprehension": ("x = [6 // k for k in [1, d]] @", {_RETRY: None, "x = 7": "x = 7"}),
    "lambda": ("x = sorted([d], key=lambda k: 6 // k) @", {_RETRY: None}),
    "raise": ("raise ValueError(d) @", {}),
    "assert": ("assert d, 'zero' @", {_RETRY: None}),
    "return": ("return 6 // d @", {_RETRY: None}),
    "def": ("def inner(a=6 // d): @\n    pass", {_RETRY: None}),
    "if": (
        "if d == 5 or 6 // d: @\n    note('yes')\nelse:\n    note('no')",
        {_RETRY: None, "use(1)": "note('yes')", "use([])": "note('no')"},
    ),
    "elif": (
        "if d == 5:\n    note('never')\nelif 6 // d: @\n    note('yes')",
        {_RETRY: None, "use(1)": "note('yes')", "use(0)": "pass"},
    ),
    "while": (
        "while 6 // d > 2: @\n    d += 1\nelse:\n    note('ended')",
        {_RETRY: None, "use(0)": "note('ended')", "d = 5; use(1)": "d = 6; note('ended')"},
    ),
    "for": (
        "for x in range(6 // d): @\n    note(x)\nelse:\n    note('ended')",
        {_RETRY: None, "use([8])": "x = note(8); note('ended')"},
    ),
    "for, not iterable": (
        "for x in d: @\n    note(x)",
        {"d = [8]; retry()": "d = [8]; x = note(8)"},
    ),
    "with": (
        "with Manager(6 // d) as x: @\n    note('in')",
        {_RETRY: None, "use(Manager(4))": "with Manager(4) as x:\n    note('in')"},
    ),
    "with, not a manager": (
        "with d as x: @\n    note('in')",
        {"use(Manager(4))": "with Manager(4) as x:\n    note('in')"},
    ),
    "with, second item": (
        "with Manager(1), Manager(6 // d) as x: @\n    note('in')",
        {"d = 2; retry()": "d = 2\nwith Manager(1), Manager(3) as x:\n    note('in')"},
    ),
    "match": ("match 6 // d: @\n    case 3:\n        note('three')", {_RETRY: None}),
    "yield": ("yield 6 // d @", {_RETRY: None, "use(8)": "yield 8"}),
    "yield, assigned": ("x = yield 6 // d @", {_RETRY: None, "use(8)": "x = yield 8"}),
    "yield from": ("yield from range(6 // d) @", {_RETRY: None, "use([8])": "yield 8"}),
    "await": ("x = await later(1) // d @", {_RETRY: None}),
    "async for": (
        "async for x in Flaky(6 // d): @\n    note(x)",
        {_RETRY: None, "use(Flaky(4))": "async for x in Flaky(4):\n    note(x)"},
    ),
    "async with": (
        "async with Manager(6 // d) as x: @\n    note('in')",
        {_RETRY: None, "use(Manager(4))": "async with Manager(4) as x:\n    note('in')"},
    ),
}
# What is not part of the failed statement, and so runs around its heal.
AROUND = {"one line": "x = 1; {}; note(x)", "with, second item": "with Manager(1):\n    {}"}


def _fill(template, body):
    before, after = template.split("BODY")
    indent = before[before.rfind("\n") + 1 :]
    return before + textwrap.indent(body, indent)[len(indent) :] + after


def _is_possible(scope, blocks, kind, version):
    names = [*blocks, kind]
    needs = [
        (any(name.startswith(("async", "await")) for name in names), scope in ASYNC),
        (kind.startswith("yield"), scope in GENERATORS),
        (kind == "yield from", scope == "generator"),
        (kind == "return", scope in FUNCTIONS and scope != "async generator"),
        ("finally, returning" in blocks, scope in FUNCTIONS),
        (kind == "raise", "except" not in blocks),  # the handler would only be wrapping the error
        ("match" in names, version >= (3, 10)),
    ]
    return all(met for needed, met in needs if needed)


def _heals(scope, blocks, kind, version):
    statement, own = STATEMENTS[kind]
    heals = {heal: twin or "d = 2\n" + statement.replace(" @", "") for heal, twin in own.items()}
    jumps = ["note('healed')"]
    if scope in FUNCTIONS:
        jumps.append("return" if scope == "async generator" else "return note('returning')")
    loops = [n for n, block in enumerate(blocks) if block in LOOPS]
    if loops:
        in_finally = any(block.startswith("finally") for block in blocks[loops[-1] :])
        jumps += ["break"] + ["continue"] * (version >= (3, 8) or not in_finally)
    for jump in jumps:
        heals[jump] = AROUND.get(kind, "{}").format(jump)
    return heals


def programs(version, deep_samples, stride=1, seed=0):
    """The crashing program and its twin: every single block, and a sample of deeper nestings.

    With a `stride`, each Python takes another share of them.
    """
    chance = random.Random(seed)
    shapes = [(scope, (), kind) for scope, kind in itertools.product(SCOPES, STATEMENTS)]
    shapes += [
        (chance.choice(list(SCOPES)), (b,), k) for b, k in itertools.product(BLOCKS, STATEMENTS)
    ]
    for _ in range(deep_samples):
        blocks = (
            chance.choice(sorted(LOOPS)),
            *chance.choices(list(BLOCKS), k=chance.randint(1, 2)),
        )
        shapes.append((chance.choice(list(SCOPES)), blocks, chance.choice(list(STATEMENTS))))
    crashing, twins = [], []
    for scope, blocks, kind in shapes:
        if not _is_possible(scope, blocks, kind, version):
            continue
        heals = list(_heals(scope, blocks, kind, version).items())
        for heal, twin in heals if not blocks else chance.sample(heals, min(2, len(heals))):
            for into, statement in (
                (crashing, STATEMENTS[kind][0].replace("@", f" #> {heal}")),
                (twins, twin),
            ):
                body = f"d = x = 0\nnote('before')\n{statement}\nnote('after', d, x)"
                for depth, block in enumerate(reversed(blocks)):
                    leaving = "return" if scope == "async generator" else "return note('leaving')"
                    template = BLOCKS[block].replace("RETURN", leaving).replace("N", str(depth))
                    body = _fill(template, body) + f"\nnote('left', {block!r})"
                name = repr(f"{scope} / {' / '.join(blocks)} / {kind} / {heal}".replace("\n", " "))
                into.append(_fill(SCOPES[scope], body).replace("NAME", name))
    return [_in_modules(cases[version[1] % stride :: stride]) for cases in (crashing, twins)]


def _in_modules(cases, size=40):
    chunks = {f"part{n}.py": cases[n : n + size] for n in range(0, len(cases), size)}
    files = {
        name: "from prelude import *\n" + "\n".join(chunk) + "\n" for name, chunk in chunks.items()
    }
    main = "import warnings; warnings.simplefilter('ignore', SyntaxWarning)\n"
    return {
        "main.py": main + "".join(f"import {name[:-3]}\n" for name in files),
        "prelude.py": PRELUDE,
        **files,
    }
