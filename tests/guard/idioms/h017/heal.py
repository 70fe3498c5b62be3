self.phone = None
