"""What all commands share: flags, progress, output and exit codes."""
