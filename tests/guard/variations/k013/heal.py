Report.unit = "kg"
