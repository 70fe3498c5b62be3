local.tag = "main-1"
