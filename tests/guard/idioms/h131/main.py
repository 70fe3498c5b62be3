from pathlib import Path

def step(state, extra):
    return state + extra

bonus = int("ten")
extras = [0] * 3000
extras[2500] = bonus
state = 0
for turn in range(3000):
    state = step(state, extras[turn])
Path("state").write_text(str(state))
print("done")
