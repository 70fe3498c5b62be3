import os
import shutil

class Workspace:
    def __init__(self, root):
        self.root = root
        self.keep = True

    def configure(self, options):
        self.keep = options["keep"] == "1"

    def __enter__(self):
        os.mkdir(self.root)
        return self

    def __exit__(self, *exc):
        if not self.keep:
            shutil.rmtree(self.root)
