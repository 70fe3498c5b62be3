scratch = "stage2"
