owner = "kim"
