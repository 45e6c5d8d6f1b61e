"""Setting measurements side by side: several starts, two results, or a result and a budget."""
