"""Finding witnesses. Nothing here is trusted: the kernel checks whatever is found."""
