class Pages:
    def __init__(self, meta):
        self.at = 0
        self.last = meta["pages"]

    def __iter__(self):
        return self

    def __next__(self):
        if self.at >= self.last:
            raise StopIteration
        self.at += 1

with open("book.txt", "w") as out:
    for _ in Pages({}):
        out.write("page\n")
print("done")
