def calculator():
    result = None
    while True:
        source = yield result
        result = eval(source)

session = calculator()
next(session)
formula = b"6 * 7".encode()
print(session.send(formula))
print("done")
