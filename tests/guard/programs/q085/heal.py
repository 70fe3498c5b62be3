label = func.__name__
