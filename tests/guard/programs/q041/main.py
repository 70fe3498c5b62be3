from gateway import PaymentError, charge

def settle(replies):
    with open("failures.log", "w") as log:
        for reply in replies:
            try:
                charge(reply)
            except PaymentError as error:
                log.write(f"{reply['id']} {error.code}\n")

replies = [{"id": i, "ok": True} for i in range(3000)]
replies[2970]["ok"] = False
settle(replies)
print("done")
