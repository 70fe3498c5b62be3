tokens.insert(1, "+")
