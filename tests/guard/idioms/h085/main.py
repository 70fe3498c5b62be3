import logging

logging.basicConfig(filename="app.log", level=logging.INFO, format="%(message)s")
rate = 10 / 0
logging.debug("rate %s", rate)
logging.info("finished")
print("done")
