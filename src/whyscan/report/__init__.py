"""What people read: HTML reports, the model card and CSV files."""
