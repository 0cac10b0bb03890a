"""Covering bounds and their asymptotics."""
