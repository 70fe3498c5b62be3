pattern = "a.*"
