draft.load("x = 2")
