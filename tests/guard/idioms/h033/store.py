class Store:
    def __init__(self, **parts):
        self.name = "{prefix}-{shard}.db".format_map(parts)

    def save(self):
        with open(self.name, "w") as out:
            out.write("empty")
