return {"op": "purge", "table": "jobs"}
