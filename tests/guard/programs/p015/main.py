import enum
import os

class Access(enum.IntFlag):
    EXECUTE = 1
    WRITE = 2
    READ = 4

open("deploy.sh", "w").close()
extra = Access["exec"]
owner = Access.READ | extra
os.chmod("deploy.sh", int(owner) << 6)
print("done")
