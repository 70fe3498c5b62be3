from pathlib import Path
from concurrent.futures import ThreadPoolExecutor

def measure(item):
    return len(item)

def save(text):
    Path("saved").write_text(text)

with ThreadPoolExecutor(1) as pool:
    size = pool.submit(measure, 12)
    pool.submit(save, "clean").result()
print(size.result())
print("done")
