def boot(plugins_enabled, chatty):
    if chatty:
        print("booting")
    if plugins_enabled:
        exec("loaded = 1", {})

flags = {"plugins": True}
verbose = flags["verbose"]
boot(flags["plugins"], verbose)
print("done")
