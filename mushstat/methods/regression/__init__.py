"""What the likelihood methods share: one Newton solver, aliasing and separation."""
