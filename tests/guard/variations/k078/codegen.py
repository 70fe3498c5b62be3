import string

SOURCE = string.Template("$name = $value")
def build(name, value):
    scope = {}
    exec(SOURCE.substitute(name=name, value=value), scope)
    return scope[name]
