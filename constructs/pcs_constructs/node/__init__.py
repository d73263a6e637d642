"""Code that runs on nodes, where it is installed as `pcs_node`. Python 3.9, standard library only."""
