import io

def archive(lines):
    sections = {"info": io.StringIO(), "warn": io.StringIO()}
    with open("archive.log", "w") as out:
        for line in lines:
            section = sections[line.split()[0]]
            section.write(line)
            out.write(line)
    return sections

lines = [f"info tick {i}\n" for i in range(3000)]
lines[2985] = "notice clock moved\n"
print(archive(lines)["warn"].getvalue())
print("done")
