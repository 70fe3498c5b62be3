import codegen

schema = {"name": "limit"}
default = schema["default"]
print(codegen.build(schema["name"], default))
print("done")
