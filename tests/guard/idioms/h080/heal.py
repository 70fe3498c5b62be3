del spool["a"]
