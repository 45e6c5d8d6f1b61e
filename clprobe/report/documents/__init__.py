"""What each command prints, as blocks that any format can render."""
