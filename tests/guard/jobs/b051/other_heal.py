config.set("app", "locale", "de_DE")
retry()
