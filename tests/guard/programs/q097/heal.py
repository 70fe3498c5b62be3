joined = datetime.strptime(raw, "%d/%m/%Y")
