import schema

schema.detect("version: one")
record = {"name": "Ada Byron"}
schema.upgrade(record)
print(record)
print("done")
