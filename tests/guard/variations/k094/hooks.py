listeners = []
def emit(event):
    for listener in listeners:
        listener(event)
