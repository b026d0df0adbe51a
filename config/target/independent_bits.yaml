name: independent_bits
p: 0.3
