lease.holder = "a.tmp"
