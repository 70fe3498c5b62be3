from engine import Engine

live, draft = Engine(), Engine()
live.load("x = 1")
draft.load("x = " + 2)
live.run()
print(draft.lines)
print("done")
