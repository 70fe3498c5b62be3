from pathlib import Path

KINDS = {".py": "source", ".tmp": "temp"}

def walk(folder):
    for path in sorted(Path(folder).iterdir()):
        if path.is_dir():
            yield from walk(path)
        else:
            kind = KINDS[path.suffix]
            yield kind, path
