note = "no note"
