import logging

logging.getLogger("app").addHandler(logging.FileHandler("app.log"))
log = logging.getLogger("app.billing")
rate = 10 / 0
log.warning("rate is %s", rate)
print("done")
