config.set("app", "version", "2")
