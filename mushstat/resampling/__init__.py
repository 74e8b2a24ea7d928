"""Folds, the resampling loop and the choice among candidates."""
