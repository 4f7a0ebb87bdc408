"""File formats that hold whole graphs or matrices, each read by a library."""
