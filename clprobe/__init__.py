"""Shows where the host CPU goes in OpenCL inference, and what to change."""
