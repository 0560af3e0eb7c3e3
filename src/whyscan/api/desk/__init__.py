"""The work behind the web page, with no word of HTTP."""
