"""Edge tables, read block by block with Arrow; needs the ``tables`` extra."""
