scratch = "stage1"
