class Service:
    def __init__(self, spec):
        self.name = spec["name"]
        self.replicas = spec["replicas"]

    @property
    def flags(self):
        return [f"--name={self.name}", f"--replicas={self.replicas}"]
