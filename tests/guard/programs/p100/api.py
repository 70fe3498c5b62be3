def pages(count):
    for number in range(count):
        page = {"items": [number, -number]}
        if number != count - 2:
            page["next"] = f"page-{number + 1}"
        yield page
