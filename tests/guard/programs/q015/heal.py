style = "plain"
