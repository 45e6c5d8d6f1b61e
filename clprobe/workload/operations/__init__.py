"""A module for each family in kernels/: shape rule, NumPy reference and launch, together."""
