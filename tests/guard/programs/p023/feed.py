def sales(count):
    regions = ("north", "south", "west")
    for number in range(count):
        yield regions[number % 3], "12,50" if number == 2870 else f"{number % 90}.25"
