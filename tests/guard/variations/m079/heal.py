fast.profile = "quick"
