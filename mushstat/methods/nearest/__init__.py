"""The search behind k-NN: the space that rows lie in, and an index of the training rows."""
