"""Compiling kernels. Nothing outside this folder knows numba's internals."""
