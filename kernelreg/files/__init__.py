"""Data files, model files and predictions on disk."""
