import os
from policy import Policy, Trying

policy = Policy()
open("shared.txt", "w").close()
trial = int("0o79", 8)
with Trying(policy, trial):
    print("would give", oct(policy.mode))
os.chmod("shared.txt", policy.mode)
print("done")
