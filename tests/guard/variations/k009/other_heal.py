draft.load("x = 3")
