"""Float and fixed-point models. Arrays in, arrays out: no hardware, files or plots."""
