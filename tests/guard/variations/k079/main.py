def add_defaults(table):
    table.setdefault("area", "1")
    table.setdefault("depth", "1")

macros = {}
macros["area"] = "*".join([2, 3])
add_defaults(macros)
print(eval(macros["area"]))
print("done")
