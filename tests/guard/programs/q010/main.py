from router import Router

with open("info.log", "w") as info, open("error.log", "w") as error:
    router = Router(info=info, error=error)
    router.emit("info", "started")
    router.emit("fatal", "disk full")
print("done")
