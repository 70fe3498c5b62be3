"""The ledger: a file in the run's record that says which item each crash met, and what was done.

The program's own processes append to it, so it outlasts a kill of either side. A line is a JSON
object about one frame's turn at a crash. A line with `continues` revises the earlier ones of the
same `crash`, and the engine's `ledger.py` joins them into one entry.
"""

FORMAT = 1
FILE_NAME = "ledger.jsonl"
