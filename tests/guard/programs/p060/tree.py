class Node:
    def __init__(self, data):
        self._data = data

    def __getattr__(self, name):
        value = self._data[name]
        return Node(value) if isinstance(value, dict) else value
