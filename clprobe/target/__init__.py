"""Where things run: this machine, or a board over adb."""
