"""What was observed, as raw records, and their file format."""
