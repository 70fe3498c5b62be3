text = "welcome"
