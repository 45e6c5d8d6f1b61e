"""Plans: strategies and the schedule of rounds, as plain data for an engine."""
