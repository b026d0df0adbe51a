"""The claims of the lecture: hypotheses, measurement, bound, verdict."""
