"""Fitting the adapter and the GCN."""
