from formulas import make_column

compute, show = make_column({"formula": "width * depth"})
for room in ({"width": 3, "depth": 4}, {"width": 5, "depth": 2}):
    print(show(compute(room)))
print("done")
