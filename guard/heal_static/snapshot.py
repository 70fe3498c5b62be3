"""The live program as the runtime describes it: its frames, and the things that they lead to."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal[
    "atom", "sequence", "dict", "set", "function", "method", "property", "class", "module",
    "object", "library", "unknown", "data",
]  # fmt: skip
Atom = str | int | float | bool | None


class Code(BaseModel):
    path: str
    first_line: int
    name: str


class Thing(BaseModel):
    """Things refer to each other by their place in `Snapshot.things`.

    The analysis makes more. `data` is one of its own: atoms in plain containers, however nested.
    """

    kind: Kind
    value: Atom = None
    members: dict[str, int] = {}  # attributes; or items, by the `repr` of their key
    is_whole: bool = False  # it has no other members. For an atom: `value` is exact
    is_in_scope: bool = False
    of_class: int | None = None
    bases: list[int] = []  # of a class, in the order of lookup and beginning with itself
    code: Code | None = None
    space: int | None = None  # a function's globals
    function: int | None = None  # of a method, a property, or a library's wrapper
    receiver: int | None = None
    # As the table of protected operations names it: package, name, and the classes that it is on.
    callee: tuple[str, str, list[tuple[str, str]]] | None = None
    dotted: str = ""
    place: str = ""  # where it leads, if it is a stream


class LiveFrame(BaseModel):
    code: Code | None  # None for a run of a library's frames
    line: int = 0
    variables: dict[str, int] = {}
    shared: list[str] = []  # with closures
    space: int = 0


class File(BaseModel):
    site: str  # its path as reports give it
    checksum: int  # of the source that is running


class Snapshot(BaseModel):
    frames: list[LiveFrame]  # from the paused one outwards
    site: tuple[int, int]  # the failed step: its line and column
    phase: str
    things: list[Thing]
    builtins: int
    modules: dict[str, int]  # loaded ones that the code names
    files: dict[str, File]
    search_path: list[str]
    roots: list[str]
    has_other_threads: bool
    is_stdout_a_file: bool
    has_healed: bool = False  # at an earlier crash; the engine knows that
    folder: str  # the working one
    # The heal's calls that may show something new: line, name, and whether it surely does.
    disclosures: list[tuple[int, str, bool]]
