note = "saved ?"
