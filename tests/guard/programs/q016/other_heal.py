self.owner = "platform"
