digest = previous
