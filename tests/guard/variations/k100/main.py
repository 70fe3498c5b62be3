def require(number):
    if number < 2:
        raise LookupError("too old")

header = "v1"
version = int(header)
try:
    require(version)
except LookupError:
    exec("compat = True", {})
print("done")
