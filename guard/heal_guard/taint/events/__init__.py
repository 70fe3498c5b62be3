"""Follow the program through its steps, calls and heals, until the budget is spent."""
