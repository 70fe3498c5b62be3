import pickle

def decode(frame):
    frame[0] = frame[0].decode("ascii")
    sender, payload = frame
    print("from", ascii(sender))
    return pickle.loads(payload)

print(decode([b"n\xf8de-1", pickle.dumps({"task": "resize"})]))
print("done")
