note = "saved"
