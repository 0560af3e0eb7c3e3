"""Language models, on this computer or behind a URL."""
