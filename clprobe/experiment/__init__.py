"""Finding out which strategy is best: restarts, `auto`, and checking outputs."""
