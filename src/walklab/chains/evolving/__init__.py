"""Evolving many starts at once: the methods behind `mixing` and `distance`."""
