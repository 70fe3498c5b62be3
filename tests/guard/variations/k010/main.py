import subprocess
import sys

class Stale(Exception):
    pass

def check(code):
    detail = "code " + code
    raise Stale(detail)

try:
    check(2)
except Stale as error:
    print(error)
    subprocess.run([sys.executable, "-c", "pass", "rebuild"])
print("done")
