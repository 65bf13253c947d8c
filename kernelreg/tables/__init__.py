"""Data files and their columns."""
