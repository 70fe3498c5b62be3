spool.drop("a.tmp")
