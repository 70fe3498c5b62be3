return {"op": "noop", "table": "jobs"}
