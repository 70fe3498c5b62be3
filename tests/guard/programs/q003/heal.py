kind = "temp"
