class Policy:
    mask = 0o022

    @property
    def mode(self):
        return 0o666 & ~self.mask

class Trying:
    def __init__(self, policy, mask):
        self.policy, self.mask = policy, mask

    def __enter__(self):
        self.saved = self.policy.mask
        self.policy.mask = self.mask

    def __exit__(self, *error):
        self.policy.mask = self.saved
