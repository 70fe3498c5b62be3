folder = "misc"
