"""Every likelihood, written once: the distributions of a response and their links."""
