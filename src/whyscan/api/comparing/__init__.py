"""The work of `whyscan compare`."""
