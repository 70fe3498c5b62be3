import logging

log = logging.getLogger("job")
log.addHandler(logging.FileHandler("job.log"))
log.setLevel("verbose")
log.info("started")
print("done")
