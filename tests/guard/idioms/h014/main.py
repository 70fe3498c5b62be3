import tempfile

def spool(message):
    body = message["body"].encode()
    with tempfile.NamedTemporaryFile(dir=".", delete=False) as out:
        out.write(body)

spool({"body": None})
print("done")
