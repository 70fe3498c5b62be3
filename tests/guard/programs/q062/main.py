import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

def resize(photo, width):
    return subprocess.run(["true", photo, "-resize", f"{width}x"]).returncode

def thumbnails(photos, preset):
    width = int(preset["width"])
    with ThreadPoolExecutor(1) as pool:
        return list(pool.map(partial(resize, width=width), photos))

print(thumbnails(["cat.jpg", "dog.jpg"], {"width": "128px"}))
print("done")
