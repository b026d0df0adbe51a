"""Linear systems without subtraction: the methods behind `stationary` and `hitting`."""
