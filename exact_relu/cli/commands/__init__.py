"""One module for each command. Its function `command` returns the exit status."""
