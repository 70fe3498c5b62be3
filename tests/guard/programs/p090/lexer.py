def arguments(tokens):
    yield ["echo", "reading arguments"]
    width = int(next(tokens))
    return {"width": width}

def commands(words):
    tokens = iter(words)
    while (verb := next(tokens)) != "end":
        options = yield from arguments(tokens)
        yield ["echo", verb, "--width={width}".format_map(options)]
