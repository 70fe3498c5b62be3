from functools import total_ordering

@total_ordering
class Release:
    def __init__(self, folder):
        self.folder = folder
        parts = tuple(map(int, folder.split(".")))
        self.parts = parts

    def __eq__(self, other):
        return self.parts == other.parts

    def __lt__(self, other):
        return self.parts < other.parts
