self.options["mode"] = 0o700
