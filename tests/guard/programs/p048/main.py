import os
from functools import cached_property

class Share:
    def __init__(self, path):
        self.path = path
        self.public = False

    @cached_property
    def mode(self):
        return 0o755 if self.public else 0o700

share = Share("inbox")
os.mkdir(share.path)
print("planned mode", oct(share.mode))
share.public = {"yes": True, "no": False}["Y"]
print("public from the next start:", share.public)
os.chmod(share.path, share.mode)
print("done")
