"""The only code that joins the layers."""
