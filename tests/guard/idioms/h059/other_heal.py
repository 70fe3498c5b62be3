handlers["format"] = hex
retry()
