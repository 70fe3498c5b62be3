self.caption = self.source
