class Engine:
    def __init__(self):
        self.lines = []
    def load(self, line):
        self.lines.append(line)
    def run(self):
        exec("\n".join(self.lines), {})
