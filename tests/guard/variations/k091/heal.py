owner = "gone"
