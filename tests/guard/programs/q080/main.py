import json

def install(package, flags):
    verbose = flags["verbose"]
    state = {"package": package, "installed": True}
    if verbose:
        print("installing", package)
    with open("state.json", "w") as out:
        json.dump(state, out)

install("fonts", {})
print("done")
