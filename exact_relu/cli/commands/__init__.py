"""One module for each command. Its function `command` is made by `exact_relu.cli.job`."""
