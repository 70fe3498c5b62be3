path = Path("final.txt")
