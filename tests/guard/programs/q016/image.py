class Image:
    def __init__(self, meta):
        self.repo = meta["repo"]
        self.owner = meta["labels"]["owner"]
        self.tag = meta["tag"]

    @property
    def reference(self):
        return f"{self.repo}:{self.tag}"
