source = Path("yesterday.log")
