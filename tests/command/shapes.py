import cudapy as cp


@cp.struct
class Side:
    is_open: cp.bool_
    length: cp.float32


@cp.struct
class Box:
    side: Side
    depth: cp.int16


def volume(box):
    return 0 if box.side.is_open else box.side.length**2 * box.depth
