"""One formula for a kernel, which the compiler, the prover and the exporter all read."""
