"""Models that are linear in a model matrix: by maximum likelihood, or penalised."""
