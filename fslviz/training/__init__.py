"""Fitting and training: `train.py` runs one of the recipes in `recipes.py` and saves a model."""
