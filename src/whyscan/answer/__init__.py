"""The methods that answer questions about images."""
