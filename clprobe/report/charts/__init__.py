"""The drawings, which only HTML shows."""
