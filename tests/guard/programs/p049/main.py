import os
from machine import TABLE, State

state = State.IDLE
for event in ["start", "finish"] * 1500 + ["start", "timeout", "poll"]:
    state = TABLE[state, event]
if state is State.FAILED:
    os.system("echo paging the operator")
print("done")
