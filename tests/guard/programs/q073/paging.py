async def cursors(pages):
    for page in pages:
        cursor = page["next"]
        yield cursor
