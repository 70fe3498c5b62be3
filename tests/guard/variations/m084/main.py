buffers = {}
out = buffers["summary"]
out.seek(0, 2)
out.write("end")
with open("summary.txt", "w") as file:
    file.write("summary kept in memory")
print("done")
