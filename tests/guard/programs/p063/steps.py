from functools import wraps

def announced(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        print("==>", kwargs.pop("label"))
        return function(*args, **kwargs)

    return wrapper
