name = "nobody"
