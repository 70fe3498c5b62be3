from pathlib import Path

class Abort(Exception):
    pass

def transaction(path):
    steps = []
    try:
        while True:
            steps.append((yield))
    except Abort as abort:
        Path(path).write_text(f"undo {len(steps)}: {abort}")
        yield "rolled back"
