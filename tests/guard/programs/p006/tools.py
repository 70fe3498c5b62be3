class Registry(type):
    tools = {}

    def __init__(cls, name, bases, namespace):
        super().__init__(name, bases, namespace)
        Registry.tools[name.lower()] = cls

class Lint(metaclass=Registry):
    def command(self):
        return ["echo", "linting"]

class Pack(metaclass=Registry):
    def command(self):
        return ["echo", "packing"]
