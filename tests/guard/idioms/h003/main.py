from base import Exporter

class Preview(Exporter):
    @classmethod
    def configure(cls, options):
        cls.width = options["width"]

Preview.configure({})
print(Preview.width)
Exporter().save()
print("done")
