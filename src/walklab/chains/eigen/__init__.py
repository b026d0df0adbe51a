"""How eigenvalues are found: the methods behind `spectrum` and `bottleneck`."""
