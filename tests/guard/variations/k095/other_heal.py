local.tag = "main-2"
