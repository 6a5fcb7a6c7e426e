"""Devices, streams, graphs, and the start and end of the process."""
