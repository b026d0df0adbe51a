"""The `walklab` command. Modules here import the numeric stack only when they run."""
