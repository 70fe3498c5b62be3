Tool.profile = "full"
