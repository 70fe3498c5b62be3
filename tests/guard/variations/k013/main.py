from pathlib import Path

class Report:
    unit = "g"
    @property
    def heading(self):
        return "weight in " + self.unit

report = Report()
options = {}
Report.unit = options["unit"]
Path("report.txt").write_text(report.heading)
print("done")
