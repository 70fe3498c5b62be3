from pathlib import Path

def memo(function):
    seen = {}

    def wrapper(key):
        if key not in seen:
            seen[key] = function(key)
        return seen[key]
    return wrapper

@memo
def inverse(number):
    return 1 / number

print(inverse(0), inverse(4))
Path("inverse").write_text(str(inverse(4)))
print("done")
