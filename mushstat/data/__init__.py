"""Users' tables and columns, read once."""
