name = "second.sql"
