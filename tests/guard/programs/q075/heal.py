self.pending.append("notes.txt")
