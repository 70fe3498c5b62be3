local.request = "r-17"
