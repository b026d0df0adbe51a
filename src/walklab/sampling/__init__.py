"""Metropolis-Hastings: targets, samplers, the exact truth and diagnostics."""
