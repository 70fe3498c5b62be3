def tidy(value):
    return " ".join(value.split()).lower()
