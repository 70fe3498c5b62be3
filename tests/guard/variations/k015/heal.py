anchor = "top"
