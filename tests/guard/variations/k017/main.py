import ast

def read_list(text):
    return ast.literal_eval(text)

def page_size():
    return eval("4 * 1024", {})

form = {"ids": None}
raw = form["ids"].strip()
print(read_list(raw), page_size())
print("done")
