REGIONS = {0: "north", 1: "south"}

def locate(store):
    region = REGIONS[store]
    return region
