"""How well models predict cases that they did not learn from."""
