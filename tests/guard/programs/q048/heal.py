self.greeting = "Hello"
