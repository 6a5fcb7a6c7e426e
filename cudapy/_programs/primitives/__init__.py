"""map, reduce, scan and filter, written in the kernel language."""
