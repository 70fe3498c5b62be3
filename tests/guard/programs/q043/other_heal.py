Toolchain.flags[self.arch] = "-O0"
