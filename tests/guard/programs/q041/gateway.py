class PaymentError(Exception):
    def __init__(self, code):
        super().__init__(code)
        self.code = code

def charge(reply):
    if not reply["ok"]:
        code = reply["error"]
        raise PaymentError(code)
