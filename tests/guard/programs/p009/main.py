from units import formula

names = {"x": 12}
formula("inch")
unit = "5 miles".split("_")[1]
print("hint:", formula(unit))
print(eval(formula("inch"), {}, names))
print("done")
