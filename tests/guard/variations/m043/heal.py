style = "upper"
