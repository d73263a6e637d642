"""Pure functions from a declaration and hardware facts to findings. `engine.py` runs them."""
