"""Markov chains: where they settle and how fast."""
