import functools

def announced(func):
    label = func.__doc__.strip()

    @functools.wraps(func)
    def wrapper(*args, **kwargs):
        print("==>", label)
        return func(*args, **kwargs)
    return wrapper
