Report.unit = "lb"
