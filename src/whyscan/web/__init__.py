"""The local page and its JSON API. Thin: parse, call the API, show."""
