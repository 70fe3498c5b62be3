del spool["b"]
