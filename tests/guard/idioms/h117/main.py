from pathlib import Path

def fetch(code):
    try:
        raise ConnectionError(code)
    except ConnectionError as error:
        raise RuntimeError("fetch failed") from error

code = int("5xx")
try:
    fetch(code)
except RuntimeError as failure:
    Path("error.txt").write_text(str(failure.__cause__))
print("done")
