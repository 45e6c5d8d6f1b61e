"""Files and text from outside: reading them safely, and writing them whole."""
