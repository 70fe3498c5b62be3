"""What an agent is told."""

from heal_engine.healers.llm import prompt

_HOW = """\
## How to work
The working directory is a copy of the program's Python source, for reading. Editing or running \
it changes nothing: only the `heal-client` command reaches the paused program.

```sh
heal-client inspect 'EXPRESSION' [--frame N]   # evaluate in a live frame; it changes nothing
heal-client rehearse 'CODE' [--in-caller]   # try a heal in a copy of the program
heal-client heal --reason 'the cause, and the repair' --mark derived <<'HEAL'
count = int(count)
retry()
HEAL
heal-client reraise --reason 'why'   # leave this frame for good, and pause in its caller
heal-client give-up --reason 'why'   # let the program crash
```

The mark is `derived` (the only value that the data can mean), `dropping` (skips work) or \
`inventing` (guesses, or makes a value up). A heal that is refused or fails comes back with the \
reason, and you may send another. One that is applied ends your work. You have {calls} replies; \
do not stop before one of `heal`, `reraise` and `give-up` has gone through."""


def task(opening: str, calls: int) -> str:
    text = f"{prompt.RULES}\n\n{_HOW.format(calls=calls)}\n\n{opening}\n"
    # It goes through the agents' own parsers, some of which refuse control characters.
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
