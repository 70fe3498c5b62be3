"""Protected operations: the table, and how a call is matched against it."""
