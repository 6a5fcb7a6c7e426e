"""Fused functions: runs their Python, and collects what it does to arrays for `cudapy._programs.ops` to compute."""
