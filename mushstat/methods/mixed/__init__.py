"""Linear and generalised linear mixed models, from arrays: see `fitting.fit_mixed`."""
