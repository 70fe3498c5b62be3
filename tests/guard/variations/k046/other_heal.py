tokens.insert(1, "*")
