sheet.cells["B1"] = "A1 * 2"
retry()
