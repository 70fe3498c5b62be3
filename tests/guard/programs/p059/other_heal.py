front = ["!"] * 4
