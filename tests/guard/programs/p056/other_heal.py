path = "report-final.csv"
