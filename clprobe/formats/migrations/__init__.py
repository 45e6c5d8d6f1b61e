"""Opening what earlier releases wrote. Code elsewhere sees only today's formats."""
