Toolchain.flags[self.arch] = "-O2"
