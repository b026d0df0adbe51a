"""The checks and the reasoning behind `audit`."""
