subject = "hello"
