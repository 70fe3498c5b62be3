stream = self.streams["info"]
