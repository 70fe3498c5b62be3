self.replicas = 4
