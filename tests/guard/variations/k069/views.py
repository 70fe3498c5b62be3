import json

def plain(rows):
    return "\n".join(str(row) for row in rows)

RENDERERS = {"json": json.dumps, "plain": plain}
