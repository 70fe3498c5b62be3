front = ["?"] * 4
