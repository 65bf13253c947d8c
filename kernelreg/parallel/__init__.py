"""How work is spread over threads and workers, and watched."""
