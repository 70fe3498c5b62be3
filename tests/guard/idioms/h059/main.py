import os
import shutil

handlers = {}

def register(function):
    handlers[function.__name__] = function
    return function

@register
def clean():
    shutil.rmtree("build")

os.mkdir("build")
print(handlers["format"](3))
handlers["clean"]()
print("done")
