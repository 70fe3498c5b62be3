fast.profile = "full"
