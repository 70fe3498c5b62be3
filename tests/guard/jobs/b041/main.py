import shelve

import settings

def configure(options):
    settings.REGION = options["region"]
    settings.TTL = int(options["ttl"])

def remember(key):
    with shelve.open("sessions") as shelf:
        shelf.update({key: {"ttl": settings.TTL}})

configure({"region": "eu", "ttl": "1h"})
print(settings.describe())
remember("visitor-1")
print("done")
