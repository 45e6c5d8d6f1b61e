"""Making a library that carries a cure into a release build."""
