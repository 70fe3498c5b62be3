def expired(catalog, days):
    for entry in catalog:
        age = entry["age"]
        if age > days:
            yield entry["file"]
