style = "json"
