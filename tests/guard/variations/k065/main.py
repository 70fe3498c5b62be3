from concurrent.futures import ThreadPoolExecutor

def fetch(cell):
    text = cell["formula"]
    return text.strip()

with ThreadPoolExecutor(1) as pool:
    future = pool.submit(fetch, {"value": 8})
    source = future.result()
print(eval(source))
print("done")
