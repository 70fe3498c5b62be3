import functools
import zipfile

def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        who = kwargs["author"]
        print(function.__name__, "by", who)
        return function(*args, **kwargs)
    return wrapper

@traced
def add_note(archive, name, body, author=None):
    signed = f"{body}\n-- {author}"
    print(signed)
    archive.writestr(name, signed)

with zipfile.ZipFile("notes.zip", "w") as bundle:
    add_note(bundle, "monday.txt", "Shipped the release.")
print("done")
