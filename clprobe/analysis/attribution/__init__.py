"""Who spent the CPU: from a capture's records to the cases of a result."""
