"""Plans: a network's steps and the schedule of rounds, as plain data for an engine."""
