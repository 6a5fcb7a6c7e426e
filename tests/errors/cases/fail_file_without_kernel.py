# cudapy-translate
def square(v):
    return v * v


# Expected:
# fail_file_without_kernel.py:1:1: error: no kernel was found [NoKernel]
#    = help: give a top-level function a signature comment, such as `# name : void (int n, float* x)`, or use --sig
