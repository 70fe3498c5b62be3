self._profile = "prod"
