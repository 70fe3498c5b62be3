item.display = "nut"
