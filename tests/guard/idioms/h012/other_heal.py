config.set("app", "version", "2.0")
