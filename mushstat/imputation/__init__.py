"""Multiple imputation: chained equations that respect the analysis model, and Rubin's rules."""
