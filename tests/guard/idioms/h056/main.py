import functools
import json
from pathlib import Path

def recorded(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        wrapper.calls.append((args, kwargs))
        return function(*args, **kwargs)
    wrapper.calls = []
    return wrapper

@recorded
def greet(name):
    print("hello", name)

user = None
name = user.name
greet(name=name)
Path("calls.json").write_text(json.dumps(greet.calls))
print("done")
