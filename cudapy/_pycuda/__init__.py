"""The stand-in for PyCUDA, behind `cudapy.driver`, `cudapy.gpuarray` and their kin."""
