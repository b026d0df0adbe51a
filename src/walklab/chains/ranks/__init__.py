"""The solver and the proof behind `pagerank`."""
