import queue
import subprocess
import sys
import threading

def worker(jobs):
    subprocess.run([sys.executable, "-c", "pass", jobs.get()])
jobs = queue.LifoQueue()
jobs.put("s0")
shard = "s" + 1
jobs.put(shard)
thread = threading.Thread(target=worker, args=(jobs,))
thread.start()
thread.join()
print("done")
