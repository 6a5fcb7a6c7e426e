"""Hand-written CUDA C, behind `cudapy.driver`."""
