"""What the commands do, apart from parsing flags and printing. `run` and `trace` are public."""
