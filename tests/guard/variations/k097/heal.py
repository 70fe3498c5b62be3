item.display = "nut x3"
