import json

def value_of(cell, names):
    match cell:
        case {"kind": "number", "value": value}:
            return value
        case {"kind": "formula", "text": str(text)}:
            return eval(text, {}, names)

cell = json.loads("{'kind': 'formula', 'text': 'a + b'}")
print(value_of(cell, {"a": 3, "b": 4}))
print("done")
