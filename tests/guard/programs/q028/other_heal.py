note = "No Note"
