"""What a result means: its findings, their remedies and the verdict, from the result alone."""
