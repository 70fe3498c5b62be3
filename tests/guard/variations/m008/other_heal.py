default = "1"
