MIGRATIONS = ["record['id'] = 0", "record['tags'] = []", "record['active'] = True"]
current = 0

def detect(header):
    global current
    current = int(header.split(":")[1])

def upgrade(record):
    for script in MIGRATIONS[current:]:
        exec(script, {"record": record})
