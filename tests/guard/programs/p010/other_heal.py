patient.age = 45
