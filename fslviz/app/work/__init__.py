"""Keeping pages quick: what is shared among visitors, and what is done in the background."""
