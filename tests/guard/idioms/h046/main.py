import os
import shutil

class Action:
    registry = {}

    def __init_subclass__(cls):
        Action.registry[cls.__name__.lower()] = cls

    @classmethod
    def named(cls, name):
        return cls.registry[name]()

class Keep(Action):
    def run(self):
        print("kept")

class Purge(Action):
    def run(self):
        shutil.rmtree("spool")

os.mkdir("spool")
Action.named("clean").run()
print("done")
