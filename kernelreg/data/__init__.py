"""Samples: their forms and domains, and the arithmetic on tables of them."""
