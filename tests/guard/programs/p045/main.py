import pickle

state = {"weight": 0.0, "rate": 0.1}
for step in range(3000):
    state["weight"] += state["rate"] * (1 - state["weight"])
checkpoint = pickle.dumps(state)
state["rate"] = state["rate"] / state["decay"]
print("trial rate", state["rate"])
state = pickle.loads(checkpoint)
print(state)
print("done")
