sheet.cells["B1"] = "A1 + 1"
retry()
