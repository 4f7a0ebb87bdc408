"""Graphs, matrices, tables, files and Dask collections in; numbered snapshots out."""
