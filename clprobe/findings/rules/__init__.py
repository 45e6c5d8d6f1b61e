"""The rules. Each looks at the evidence, and gives findings."""
