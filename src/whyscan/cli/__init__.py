"""The command: parse, call the API, show."""
