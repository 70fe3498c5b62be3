note = "saving"
