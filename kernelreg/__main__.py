"""`python -m kernelreg`."""

from kernelreg.cli import main

main()
