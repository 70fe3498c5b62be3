self.phone = "n/a"
