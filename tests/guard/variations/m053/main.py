class Script:
    def __init__(self):
        self.lines = []
    def run(self):
        exec("\n".join(self.lines), {})
script = Script()
lines = script.lines
lines.append("x = %d" % "one")
lines.append("y = 5")
script.run()
print("done")
