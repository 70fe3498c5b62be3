return "?"
