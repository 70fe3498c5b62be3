import logging

console, audit = logging.getLogger("console"), logging.getLogger("audit")
console.addHandler(logging.StreamHandler())
audit.addHandler(logging.FileHandler("audit.log"))
user = {}["user"]
console.error("no profile for %s", user)
audit.error("lookup failed")
print("done")
