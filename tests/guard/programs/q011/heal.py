default = "hours * 20"
