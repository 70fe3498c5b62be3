source = Path("today.log")
