"""The `pcs-preflight` command. It reads and shows; every verdict comes from the rules."""
