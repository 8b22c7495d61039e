"""Sanger's array: a chain of neurons that learn the principal components of 8×8 blocks."""
