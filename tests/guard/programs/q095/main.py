from sheet import Cell

cell = Cell("6 * 7")
cell.describe({})
print(cell.caption, cell.value, cell.value)
print("done")
