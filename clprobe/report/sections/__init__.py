"""The parts that a result's document is made of."""
