import statistics

grid = [[0.0] * 60 for _ in range(60)]
for row in range(60):
    for column in range(60):
        distance = abs(row - 58) + abs(column - 30)
        grid[row][column] = 100 / distance
print("mean near the source", statistics.fmean(grid[58]))
with open("far_edge.txt", "w") as handle:
    print(*grid[0], file=handle)
print("done")
