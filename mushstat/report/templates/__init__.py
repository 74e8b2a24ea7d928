"""The report's template and style sheet. This is a package so that wheels include them."""
