"""What the measuring commands do, apart from parsing flags and printing."""
