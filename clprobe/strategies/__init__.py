"""The strategies of `run` and `trace`: their names, their needs and the order of their turns."""
