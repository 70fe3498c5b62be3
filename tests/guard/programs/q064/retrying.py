import functools

def retry(policy):
    attempts = int(policy["attempts"])

    def decorate(func):
        @functools.wraps(func)
        def wrapper():
            for _ in range(attempts):
                if func():
                    return True
            return False
        return wrapper
    return decorate
