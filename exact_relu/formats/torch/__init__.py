"""Reading PyTorch modules. PyTorch is never imported: whoever holds a module already has."""
