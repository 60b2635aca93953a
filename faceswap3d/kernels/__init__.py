"""What compiled kernels in any package are written with. Importing it loads numba, but not torch."""
