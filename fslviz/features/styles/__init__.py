"""Finding styles in unlabelled pictures, and removing them from features."""
