import base64
import pickle
import queue

broker = queue.SimpleQueue()
task = {"name": "thumbnail"}
task["retries"] += 1
broker.put(base64.b64encode(pickle.dumps(task)))
received = pickle.loads(base64.b64decode(broker.get()))
print(received)
print("done")
