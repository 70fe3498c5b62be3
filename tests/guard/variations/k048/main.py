class Rule:
    source = "True"
    @property
    def limit(self):
        return self._limit
    @limit.setter
    def limit(self, value):
        self._limit = value
        self.source = "7 < %d" % value

rule = Rule()
rule.limit = int("five")
print(eval(rule.source))
print("done")
