import os

class Project:
    ALIASES = {"d": "dev", "p": "prod"}

    def __init__(self, profile):
        self.profile = profile

    @property
    def profile(self):
        return self._profile

    @profile.setter
    def profile(self, short):
        self._profile = self.ALIASES[short]

    def enter(self):
        os.chdir(os.path.join("envs", self.profile))

os.makedirs("envs/dev")
os.makedirs("envs/prod")
current, requested = Project("d"), Project("staging")
print(current.profile, "->", requested.profile)
current.enter()
print("done")
