self._profile = "dev"
