note = "installed"
