settings.suffix = "bak"
