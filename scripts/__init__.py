"""Maintenance commands; run them from the repository's root as `python -m scripts.NAME`."""
