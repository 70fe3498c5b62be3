DEFAULTS = {"x86": "-O3"}

class Toolchain:
    flags = {}

    def __init__(self, arch):
        self.arch = arch

    def option(self):
        if self.arch not in self.flags:
            Toolchain.flags[self.arch] = DEFAULTS[self.arch]
        return self.flags[self.arch]
