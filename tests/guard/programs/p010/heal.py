patient.age = 40
