from pathlib import Path

def save(stem, rows):
    text = "\n".join(f"{name},{count}" for name, count in rows)
    Path(stem).with_suffix(".csv").write_text(text)
