command = "echo hello again"
