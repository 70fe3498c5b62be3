default = "0"
