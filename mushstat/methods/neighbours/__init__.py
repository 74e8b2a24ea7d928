"""k nearest neighbours: the method, its space, and its index of the training rows."""
