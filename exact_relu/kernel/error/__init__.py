"""A network's distance from a formula or another network, in the sup norm and in L_p."""
