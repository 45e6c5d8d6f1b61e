"""`run`'s own measurement: a network on a device, carried out by one of two engines."""
