"""The formula language: from text to terms, and from variables to values."""
