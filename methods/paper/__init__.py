"""The ITBCF paper's eleven methods."""
