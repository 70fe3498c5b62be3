digest = hashlib.sha256(text.encode()).hexdigest()
