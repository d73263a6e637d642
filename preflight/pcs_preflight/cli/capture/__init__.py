"""`pcs-preflight capture`: a hardware file from what a node says about itself."""
