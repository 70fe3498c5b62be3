config.set("app", "locale", "en_GB")
retry()
