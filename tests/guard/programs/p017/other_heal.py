cell = {"kind": "formula", "text": "a * b"}
