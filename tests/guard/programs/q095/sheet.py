from functools import cached_property

class Cell:
    def __init__(self, source):
        self.source = source

    def describe(self, captions):
        self.caption = captions[self.source]

    @cached_property
    def value(self):
        return eval(self.source, {})
