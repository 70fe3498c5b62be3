handlers["format"] = str
retry()
