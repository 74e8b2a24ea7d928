"""What a linear model says: coefficients, tests, intervals and diagnostics."""
