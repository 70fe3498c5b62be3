path = Path("reminder.txt")
