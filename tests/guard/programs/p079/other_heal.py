note = "see ticket"
