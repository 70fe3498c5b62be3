import functools
import subprocess
import sys

config = {"opt": "-S"}
@functools.lru_cache(maxsize=None)
def flags():
    return (config["opt"],)
print(flags())
config["opt"] = config["release"]
flags.cache_clear()
subprocess.run([sys.executable, *flags(), "-c", "pass"])
print("done")
