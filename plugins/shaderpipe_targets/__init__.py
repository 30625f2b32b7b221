"""Passes that each remove one thing that some target languages cannot say. Targets list them by name."""
