import shlex

def clean(items):
    result = []
    for item in items:
        result.append(shlex.quote(item.strip()))
    return result
