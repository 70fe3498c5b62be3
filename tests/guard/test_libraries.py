"""Flows through real libraries: accessors, views, records, templates, buffers and unknown calls."""

import sys
import textwrap
from pathlib import Path

import pytest

from heal_guard.policy import Policy
from support import harness

pytestmark = pytest.mark.slow

# `healed` is 1 and tainted. A flow with a crash of its own is healed there too.
PRELUDE = """
import configparser, contextlib, csv, io, json, logging, os, pickle, pprint, random
from typing import Optional
import jinja2, numpy as np, pandas as pd, pydantic, sqlalchemy as sa, sqlalchemy.orm as orm
import slots
def sink(value):
    os.chmod(".", 0o755 + 0 * len(str(value)))
"""
SLOTS = """
class Slots:
    def __init__(self, held=None):
        self._held = {} if held is None else held
    def assign(self, name, value):
        self._held[name] = value
    toggle = issue = getaway = __call__ = assign
    def take(self, name):
        return self._held.get(name)
    def part(self):
        return Slots(self._held)
    @property
    def by_name(self):
        return Accessor(self)
    def __setitem__(self, name, value):
        self._held[name] = value
class Accessor:
    def __init__(self, slots):
        self.slots = slots
    def __setitem__(self, name, value):
        self.slots[name] = value
def fill(name, value, target):
    target["inner"][name] = value
def put(value, target):
    target.assign("a", value)
def scale(samples, gain):
    samples *= gain
def look_up(table, key):
    return table.get(key)
"""
FRAME = 'frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]}); other = frame.copy()\n'
ARRAY = "array = np.arange(12.0).reshape(3, 4); twin = array.copy()\n"
MODEL = """
class Owner(pydantic.BaseModel):
    name: str
    level: int
class Share(pydantic.BaseModel):
    mode: int = pydantic.Field(alias="Mode")
    quota: int = 0
    owner: Optional[Owner] = None
"""
CHECKED = """
class Checked(pydantic.BaseModel, validate_assignment=True):
    a: int
    b: int
"""
VALIDATED = """
class Limits(pydantic.BaseModel):
    low: int
    high: int
    width: int = 0
    @pydantic.field_validator("high", mode="before")
    def parse(cls, high):
        return int(high)  #> return 9
    @pydantic.model_validator(mode="after")
    def measure(self):
        self.width = self.high - self.low
        return self
"""
JINJA = """
pages = {"a": "{{ x }} {{ site }}", "b": "{{ y|shout }}", "c": "{% include 'a' %}"}
env = jinja2.Environment(loader=jinja2.DictLoader(pages))
env.filters["shout"] = str
"""
CONFIG = r"""
config = configparser.ConfigParser()
config.read_string("[a]\nx = 1\ny = 2\nz = %(x)s\n[b]\nx = 3")
"""
SHOP = """
class Base(orm.DeclarativeBase):
    pass
class Product(Base):
    __tablename__ = "products"
    sku: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    cents: orm.Mapped[int]
session = orm.Session(sa.create_engine("sqlite://"))
Base.metadata.create_all(session.bind)
session.add(Product(sku=1, cents=5)); session.commit()
product = session.get(Product, 1)
"""
BUFFER = "buffer = io.StringIO(); data = io.BytesIO()\n"
STORE = "store = slots.Slots(); other = slots.Slots()\n"

REACHED = {
    "heal stores through loc": (FRAME, "1 / 0  #> frame.loc[0, 'a'] = 5.0\nsink(frame['a'].sum())"),
    "heal stores through at": (FRAME, "1 / 0  #> frame.at[0, 'a'] = 5.0\nsink(frame.a.max())"),
    "heal stores through iloc": (FRAME, "1 / 0  #> frame.iloc[0, 0] = 5.0\nsink(frame.iloc[0, 0])"),
    "heal stores through an accessor": (
        STORE,
        "1 / 0  #> store.by_name['a'] = 1\nsink(store.take('a'))",
    ),
    "a kept accessor": (FRAME, "cell = frame.at\ncell[0, 'a'] = healed\nsink(frame['a'].sum())"),
    "a frame changed in place": (
        FRAME,
        "frame.replace(2.0, healed, inplace=True)\nsink(frame.a[1])",
    ),
    "a view multiplied": (ARRAY, "view = array[1:]\nview *= healed\nsink(array.sum())"),
    "a view filled": (ARRAY, "view = array.T\nview[:] = healed\nsink(array[0, 0])"),
    "a sibling view": (ARRAY, "left, right = array[:2], array[1:]\nleft += healed\nsink(right[0])"),
    "a view with no name": (ARRAY, "array[1:].fill(healed)\nsink(array.max())"),
    "an out argument": (ARRAY, "np.add(twin[0], healed, out=array[0])\nsink(array.max())"),
    "a flat view": (ARRAY, "flat = array.flat\nflat[0] = healed\nsink(array.min())"),
    "heal writes a view": (ARRAY, "view = array[1]\n1 / 0  #> view[:] = 0\nsink(array.sum())"),
    "a memory view": (
        "raw = bytearray(4)\n",
        "view = memoryview(raw)[1:]\nview[0] = healed\nsink(raw[1])",
    ),
    "an array on bytes": (
        "raw = bytearray(4)\n",
        "np.frombuffer(raw, 'u1')[:] = healed\nsink(raw)",
    ),
    "commit": (SHOP, "product.cents = healed\nsession.commit()"),
    "flush": (SHOP, "setattr(product, 'cents', healed)\nsession.flush()"),
    "autoflush": (SHOP, "product.cents += healed\nsession.query(Product).all()"),
    "end of a transaction": (SHOP, "with session.begin_nested():\n    product.cents = healed"),
    "heal sets a column": (SHOP, "1 / 0  #> product.cents = 7\nsession.commit()"),
    "assign": (STORE, "store.assign('a', healed)\nsink(store.take('a'))"),
    "toggle": (STORE, "store.toggle('a', healed)\nsink(store.take('a'))"),
    "getaway": (STORE, "store.getaway('a', healed)\nsink(store.take('a'))"),
    "a callable object": (STORE, "store('a', healed)\nsink(store.take('a'))"),
    "a method of a part": (STORE, "store.part().issue('a', healed)\nsink(store.take('a'))"),
    "a call not made": (STORE, "if healed > 5:\n    store.assign('a', 1)\nsink(store.take('a'))"),
    "an object as an argument": (STORE, "slots.put(healed, target=store)\nsink(store.take('a'))"),
    "a nested argument": (
        "d = {'inner': {}}\n",
        "slots.fill('a', healed, d)\nsink(d['inner']['a'])",
    ),
    "what a receiver holds": (
        "d = {}\n",
        "s = slots.Slots(d)\ns.assign('a', healed)\nsink(d['a'])",
    ),
    "a field": (MODEL, "share = Share(Mode=healed)\nsink(share.mode)"),
    "a field that is set": (
        MODEL,
        "share = Share(Mode=1)\nshare.quota = healed\nsink(share.quota)",
    ),
    "a dumped field": (MODEL, "share = Share(Mode=healed)\nsink(share.model_dump()['mode'])"),
    "a key that the heal adds": (
        MODEL,
        "raw = {}\n1 / 0  #> raw['Mode'] = 1\nshare = Share(**raw)\nsink(share.mode)",
    ),
    "a checked assignment": (CHECKED, "c = Checked(a=healed, b=2)\nc.b = 3\nsink(c.a)"),
    "a validator that reads another field": (
        """
        class Pair(pydantic.BaseModel):
            a: int
            b: int
            @pydantic.field_validator("b")
            def add(cls, b, info):
                return b + info.data["a"]
        """,
        "pair = Pair(a=healed, b=2)\nsink(pair.b)",
    ),
    "a healed validator": (VALIDATED, "limits = Limits(low=1, high='x')\nsink(limits.high)"),
    "a derived field": (VALIDATED, "limits = Limits(low=healed, high=2)\nsink(limits.width)"),
    "a store not made": (FRAME, "if healed > 5:\n    frame.loc[0, 'a'] = 0\nsink(frame.a.sum())"),
    "a view as an argument": (ARRAY, "slots.scale(array[1:], healed)\nsink(array.sum())"),
    "a template variable": (JINJA, "sink(env.get_template('a').render(x=healed))"),
    "a template global": (
        JINJA,
        "env.globals['site'] = healed\npage = env.get_template('a')\nsink(page.render())",
    ),
    "an included global": (
        JINJA,
        "env.globals['site'] = healed\nsink(env.get_template('c').render())",
    ),
    "a template filter": (
        JINJA,
        "1 / 0  #> env.filters['shout'] = repr\nsink(env.get_template('b').render(y=1))",
    ),
    "a template source": (
        JINJA,
        "pages['a'] = str(healed)\npage = env.get_template('a')\nsink(page.render())",
    ),
    "an option": (CONFIG, "config['a']['x'] = str(healed)\nsink(config['a'].getint('x'))"),
    "an interpolated option": (CONFIG, "config.set('a', 'x', str(healed))\nsink(config['a']['z'])"),
    "a default option": (
        CONFIG,
        "config['DEFAULT']['w'] = str(healed)\nsink(config.get('b', 'w'))",
    ),
    "a new section": (CONFIG, "1 / 0  #> config['c'] = {'x': '1'}\nsink(config.has_section('c'))"),
    "a whole section": (CONFIG, "config.read_dict({'b': {'x': healed}})\nsink(dict(config['b']))"),
    "write": (BUFFER, "buffer.write(str(healed))\nsink(buffer.getvalue())"),
    "csv writer": (
        BUFFER,
        "out = csv.DictWriter(buffer, 'a')\nout.writerow({'a': healed})\nsink(buffer.getvalue())",
    ),
    "csv writer with no name": (
        BUFFER,
        "csv.writer(buffer).writerow([healed])\nsink(buffer.getvalue())",
    ),
    "json dump": (BUFFER, "json.dump([healed], buffer)\nsink(buffer.getvalue())"),
    "pickle dump": (BUFFER, "pickle.dump([healed], data)\nsink(data.getvalue())"),
    "print": (BUFFER, "print(healed, file=buffer)\nsink(buffer.getvalue())"),
    "redirected print": (
        BUFFER,
        "with contextlib.redirect_stdout(buffer):\n    pprint.pprint(healed)\nsink(buffer.getvalue())",
    ),
    "to csv": (
        BUFFER + FRAME,
        "frame['a'] = healed\nframe.to_csv(buffer)\nsink(buffer.getvalue())",
    ),
    "log": (
        BUFFER,
        "log = logging.Logger('a')\nlog.addHandler(logging.StreamHandler(buffer))\nlog.error(healed)\nsink(buffer.getvalue())",
    ),
    "a seed": ("chance = random.Random()\n", "chance.seed(healed)\nsink(chance.random())"),
}
NOT_REACHED = {
    "another frame": (FRAME, "1 / 0  #> frame.loc[0, 'a'] = 5.0\nsink(other['a'].sum())"),
    "a frame that is only read": (FRAME, "filled = frame['a'].fillna(healed)\nsink(frame.a.sum())"),
    "a copy of an array": (ARRAY, "part = array[1:].copy()\npart *= healed\nsink(array.sum())"),
    "an array that is only read": (
        ARRAY,
        "array[1:].clip(healed)\nnp.add(array, healed)\nsink(array)",
    ),
    "another column": (SHOP, "print(healed)\nproduct.cents = 9\nsession.commit()"),
    "another store": (STORE, "store.assign('a', healed)\nsink(other.take('a'))"),
    "an unchanged argument": ("d = {1: 2}\n", "slots.look_up(d, healed)\nsink(d)"),
    "another field": (
        MODEL,
        "share = Share.model_validate({'Mode': 1, 'quota': healed})\nsink(share.mode)",
    ),
    "another nested field": (
        MODEL,
        "share = Share(Mode=1, owner={'name': 'a', 'level': healed})\nsink(share.owner.name)",
    ),
    "another field than is set": (
        MODEL,
        "share = Share(Mode=1)\nshare.quota = healed\nsink(share.mode)",
    ),
    "another dumped field": (
        MODEL,
        "share = Share(Mode=1, quota=healed)\nplain = share.model_dump()\nsink(plain['mode'])",
    ),
    "another field of a copy": (
        MODEL,
        "share = Share(Mode=1)\nnew = share.model_copy(update={'quota': healed})\nsink(new.mode)",
    ),
    "another key than the heal adds": (
        MODEL,
        "raw = {'Mode': 1}\n1 / 0  #> raw['quota'] = 1\nshare = Share(**raw)\nsink(share.mode)",
    ),
    "another field than a validator heals": (
        VALIDATED,
        "limits = Limits(low=1, high='x')\nsink(limits.low)",
    ),
    "another field than is validated": (
        VALIDATED,
        "limits = Limits(low=1, high=healed)\nsink(limits.low)",
    ),
    "another option than the heal stores for the statement": (
        CONFIG,
        "config['a']['x'] = 5  #> config['a']['x'] = '5'\nsink(config['a']['y'])",
    ),
    "an option that is read in a branch": (
        CONFIG,
        "if healed:\n    config['a']['z'].strip(), config['a']['y'].zfill(healed)\nsink(config['b']['x'])",
    ),
    "another template variable": (
        JINJA,
        "page = env.get_template('b')\nsink(page.render({'x': healed, 'y': 1}))",
    ),
    "another template global": (
        JINJA,
        "env.globals['site'] = healed\nsink(env.get_template('b').render(y=1))",
    ),
    "another template filter": (
        JINJA,
        "1 / 0  #> env.filters['shout'] = repr\npage = env.from_string('{{ x }}')\nsink(page.render(x=1))",
    ),
    "another template": (
        JINJA,
        "env.from_string(str(healed)).render(x=healed)\nsink(env.get_template('a').render())",
    ),
    "another template source": (
        JINJA,
        "1 / 0  #> pages['d'] = ''\nsink(env.get_template('a').render())",
    ),
    "another option": (CONFIG, "config['a']['x'] = str(healed)\nsink(config['a'].getint('y', 0))"),
    "another default": (
        CONFIG,
        "config['DEFAULT']['w'] = str(healed)\nsink(config.get('a', 'z', fallback=''))",
    ),
    "another section": (
        CONFIG,
        "1 / 0  #> config.add_section('c'); config.set('c', 'x', '1')\nsink(config.items('b'))",
    ),
    "another option than is read in": (
        CONFIG,
        "1 / 0  #> config.read_dict({'a': {'w': '1'}})\nsink(config['a']['y'])",
    ),
    "another option than the heal sets for the statement": (
        CONFIG,
        "config.set('a', 'x', 5)  #> config.set('a', 'x', '5')\nsink(config['a']['y'])",
    ),
    "another option than the heal reads for the statement": (
        CONFIG,
        "port = config.getint('a', 'port')  #> port = 1\nsink(config['a']['y'])",
    ),
    "another template than the heal renders for the statement": (
        JINJA,
        "text = env.get_template('d').render()  #> text = env.from_string('').render()\n"
        "sink(env.get_template('a').render())",
    ),
    "a buffer that is only read": (
        BUFFER,
        "print(healed, buffer.getvalue())\nsink(buffer.getvalue())",
    ),
}
MAIN = """
    import sqlite3, sys
    import jinja2, numpy, pandas, pydantic, sqlalchemy.orm
    for name in FLOWS:
        __import__(name)
        del sys.modules[name]
"""


def source(setup, body):
    heal = "healed = {}['key']  #> healed = 1\n" if "healed" in body else ""
    return f"{PRELUDE}{textwrap.dedent(setup)}{heal}{body}\n"


def test_a_flow_through_a_library_is_seen_and_no_other(project, monkeypatch, tmp_path):
    pytest.importorskip("sqlalchemy")
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", str(10**9))  # it is for all the flows together
    harness.write(tmp_path / "library", {"slots.py": SLOTS})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "library"))
    flows = {
        "flow_" + name.replace(" ", "_"): each for name, each in (REACHED | NOT_REACHED).items()
    }
    files = {f"{name}.py": source(*each) for name, each in flows.items()}
    folder = project({**files, "main.py": MAIN.replace("FLOWS", repr(list(flows)))})
    result = harness.healed(sys.executable, folder, policy=Policy(mode="dynamic"), timeout=300)
    assert result.code == 0, result.err
    assert "Traceback" not in result.err
    held = {(Path(each.trail[0].path).stem, Path(each.path).stem) for each in result.held}
    assert {origin for origin, place in held if origin != place} == set()
    reached = {origin[5:].replace("_", " ") for origin, _ in held}
    assert sorted(set(REACHED) - reached) == []
    assert sorted(reached - set(REACHED)) == []
