class Journal:
    def __init__(self, path):
        self.out = open(path, "w")
    def add(self, tag, text):
        self.out.write(f"[{tag}] {text}\n")
    def close(self):
        self.out.close()
