anchor = "end"
