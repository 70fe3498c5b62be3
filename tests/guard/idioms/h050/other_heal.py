event = Move(1, -1)
