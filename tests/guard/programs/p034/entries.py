class Entry:
    __slots__ = ("path", "age", "hits")

    def __init__(self, path, age):
        self.path = path
        self.age = age
