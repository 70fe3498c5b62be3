import gzip

grid = [[1, 5], [7, 2]]
threshold = max([])
kept = {i: [cell for cell in row if cell > threshold] for i, row in enumerate(grid)}
with gzip.open("kept.gz", "wt") as out:
    out.write(str(kept))
print("done")
