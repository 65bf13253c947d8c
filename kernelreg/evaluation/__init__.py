"""How a formula's or a block function's values are computed. Nothing here knows a Kernel."""
