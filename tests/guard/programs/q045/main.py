from export import save

def heading(meta):
    title = meta["title"]
    return title

rows = [("apples", 3), ("pears", 5)]
print(heading({}), len(rows))
save("report", rows)
print("done")
