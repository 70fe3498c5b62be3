Tool.profile = "quick"
