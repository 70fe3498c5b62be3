class Countdown:
    def __init__(self, meta):
        self.left = 3
        self.label = meta["label"]

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        print(self.label)
        self.left -= 1
        return self.left

with open("ticks", "w") as out:
    for tick in Countdown({}):
        out.write(str(tick))
print("done")
