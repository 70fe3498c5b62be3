self.owner = "nobody"
