// Reads the library's settings from the environment. docs/cures.md lists them.
#pragma once

// It runs by itself when the library loads, but another library's constructor may come first.
void setup_once(void);
