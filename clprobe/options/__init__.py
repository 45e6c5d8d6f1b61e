"""Each measuring command's options, declared once as a dataclass.

The command's flags, their help and their checks, and the keyword arguments of its Python function
are all made from that class. Nothing here imports anything heavy, so --help answers at once.
"""
