"""Backbones, the embedding of images, and the spaces that methods work in."""
