path = "report-2.csv"
