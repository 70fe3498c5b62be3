def deferred(source):
    def force():
        return eval(source, {})
    return force
default = b"\xff".decode("ascii")
fields = {"count": deferred("0"), "offset": deferred(default)}
print(fields["offset"]())
print("done")
