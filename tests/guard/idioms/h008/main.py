import queue
from pathlib import Path
from concurrent.futures import ThreadPoolExecutor

results = queue.Queue()

def measure(item):
    return len(item)

with ThreadPoolExecutor(1) as pool:
    job = pool.submit(measure, 12)
    job.add_done_callback(lambda future: results.put(future.result()))
    job.result()
Path("size").write_text(str(results.get()))
print("done")
