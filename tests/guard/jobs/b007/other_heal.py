self.options["mode"] = 0o750
