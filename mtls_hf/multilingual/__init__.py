"""Models of several languages: one shared network, and a small pack for each language."""
