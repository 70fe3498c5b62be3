spool.drop("b.tmp")
