"""Dynamic taint: follow what a heal changed, and say which protected operations it reaches.

Taint belongs to locations, never to values: small numbers, `None` and interned strings are shared.
Before a step runs, it is evaluated against the live state without running any of the program's
code. That gives a plan: the calls that it will make, with the taint of their arguments, and its
effects on taint. The plan is made again when a function of the program's returns into it, and its
effects are applied when the frame moves on, once the objects that the step made can be seen.

Imports point one way: `events` -> `evaluate` -> `models` -> `state` -> the modules beside this one.
"""
