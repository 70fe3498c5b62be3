import os
from contextlib import ExitStack

def discard(folder):
    os.rmdir(folder)

stages = ["stage1", "stage2"]
for stage in stages:
    os.mkdir(stage)
with ExitStack() as stack:
    scratch = stages[len(stages)]
    stack.callback(discard, scratch)
    print("compiled", sum(n * n for n in range(5000)))
print("done")
