import pickle
from collections import deque

class History:
    def __init__(self):
        self.snapshots = deque(maxlen=5)

    def save(self, state):
        self.snapshots.append(pickle.dumps(state))

    def undo(self):
        return pickle.loads(self.snapshots.pop())

history = History()
ttl = int("1h")
history.save({"ttl": ttl})
print(history.undo())
print("done")
