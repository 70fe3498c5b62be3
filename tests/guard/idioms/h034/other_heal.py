overrides["lang"] = "fr"
retry()
