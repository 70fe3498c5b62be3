import contextlib

options = {"scale": "1"}
@contextlib.contextmanager
def override(key, value):
    old = options[key]
    options[key] = value
    try:
        yield
    finally:
        options[key] = old
def compute():
    return eval("7 * " + options["scale"], {})
scale = options["zoom"]
with override("scale", scale):
    print(options)
    compute()
print("done")
