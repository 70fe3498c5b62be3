import subprocess
from toolchain import Toolchain

Toolchain("riscv").option()
for source in ("a.c", "b.c"):
    command = f"true {Toolchain('riscv').option()} {source}"
    subprocess.run(command.split(), check=True)
print("done")
