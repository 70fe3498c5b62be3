self.pending.append("draft.txt")
