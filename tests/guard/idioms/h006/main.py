from pathlib import Path

def check(form):
    text = form["age"]
    try:
        int(text)
    except ValueError:
        print("invalid")
    else:
        Path("accepted").write_text("yes")
    finally:
        print("checked")

check({})
print("done")
