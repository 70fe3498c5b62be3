settings.suffix = "old"
