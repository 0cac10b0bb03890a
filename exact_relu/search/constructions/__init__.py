"""The searches behind the rules for the networks that are built here."""
