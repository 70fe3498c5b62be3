name = "first.sql"
