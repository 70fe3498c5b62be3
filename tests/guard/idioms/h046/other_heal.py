name = "keep"
retry()
