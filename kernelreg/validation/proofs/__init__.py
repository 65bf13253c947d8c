"""Proofs that a kernel is valid. No rule applying means "not proved", never "invalid"."""
