"""Model files, and models for other programs."""
