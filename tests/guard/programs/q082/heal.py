key = "fresh"
