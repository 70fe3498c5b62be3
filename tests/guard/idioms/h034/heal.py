overrides["lang"] = "en"
retry()
