stream = self.streams["error"]
