"""`pcs-preflight explain`: what an instance type is made of, and what can be declared on it."""
