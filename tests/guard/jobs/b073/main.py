import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

def probe(meta):
    width = int(meta["size"].split("x")[0])
    return {"name": meta["name"], "scale": width // 2}

clips = [{"name": "intro", "size": "1920x1080"}, {"name": "outro", "size": "auto"}]
with ThreadPoolExecutor(max_workers=2) as pool:
    futures = {clip["name"]: pool.submit(probe, clip) for clip in clips}
    plans = {name: future.result() for name, future in futures.items()}
print(plans)
cover = plans["outro"]
subprocess.run([sys.executable, "-c", "pass", "--scale=%d" % cover["scale"]], check=True)
print("done")
