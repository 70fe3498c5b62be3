def swap(pair):
    pair[0], pair[1] = pair[1], pair[0]

cells = ["", "2 + 3"]
notes = {}
cells[0] = notes["A1"]
swap(cells)
print(eval(cells[0], {}))
print(cells[1])
print("done")
