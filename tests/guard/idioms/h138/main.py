import gzip

cell = int("A1")
flat = [cell * 2 for row in [[1, 2], [3]] for cell in row]
print(cell)
with gzip.open("flat.gz", "wt") as out:
    out.write(str(flat))
print("done")
