import logging

handler = logging.FileHandler("access.log")
handler.setFormatter(logging.Formatter("%(account)s %(message)s"))
log = logging.getLogger("access")
log.addHandler(handler)
login = None
account = login.name
logging.LoggerAdapter(log, {"account": account}).warning("opened the vault")
handler.close()
print("done")
