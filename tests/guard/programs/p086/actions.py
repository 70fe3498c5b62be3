import enum
import os

Action = enum.Enum("Action", "KEEP ARCHIVE DROP")
kept = []

def drop(message):
    os.remove(message)

handlers = {Action.KEEP: kept.append, Action.ARCHIVE: kept.append, Action.DROP: drop}
