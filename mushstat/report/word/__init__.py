"""A document as a Word file, with real tables, built-in styles and numbered captions."""
