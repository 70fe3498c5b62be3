"""Try things in a fenced copy of the paused process. Nothing here is imported before a crash.

stage.py        in the program: make the copy, listen to it for a bounded time, and end it
fence.py        make a copy that cannot act outside itself, with filters.py and inherited.py
director.py     in the copy: take the engine's place, and report what follows; the rest serve it
"""
