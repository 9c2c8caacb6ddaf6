"""Evaluation and projections: numbers about predictions and features, with nothing drawn."""
