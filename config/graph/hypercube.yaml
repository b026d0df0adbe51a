name: hypercube
# Its dimension is the top-level setting k.
