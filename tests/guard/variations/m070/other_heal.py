lease.holder = "b.tmp"
