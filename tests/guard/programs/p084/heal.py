command = "echo welcome"
