with open("sheets", "w") as out:
    for sheet, cells in [("a", ["1", "x", "3"]), ("b", ["4"])]:
        for cell in cells:
            print(int(cell))
        out.write(sheet)
print("done")
