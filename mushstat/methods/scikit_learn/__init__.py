"""The adapter for scikit-learn's estimators, and the methods that are built on it."""
