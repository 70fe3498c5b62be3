collect_ignore = ["cases", "idioms"]
