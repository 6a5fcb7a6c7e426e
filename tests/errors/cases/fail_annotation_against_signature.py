import cudapy as cp


# kernel : void (float* x)
def kernel(x: cp.Array[cp.int32]):
    x[idx] = 0


# Expected:
# fail_annotation_against_signature.py:5:15: error: this annotation says int32[:], but the signature says float32[:] [AnnotationMismatch]
#  5 | def kernel(x: cp.Array[cp.int32]):
#    |               ^^^^^^^^^^^^^^^^^^
#    = help: make the two agree, or remove one
