self.greeting = "Hi"
