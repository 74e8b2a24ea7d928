"""The file of a saved model. Its format is a promise: docs/saved-format.md states it."""
