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
    print(failure.__cause__)
    Path("error.txt").write_text(str(failure))
print("done")
