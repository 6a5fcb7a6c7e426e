"""The programs of examples/motion_detection.py and examples/convolution.py, for numba-cuda."""

import numpy as np
from convolution import RADIUS, TAPS
from motion_detection import BLUE, GREEN, RED, THRESHOLD, Slot
from numba import cuda


def blocks_for(image, block):
    return -(-image.shape[1] // block[0]), -(-image.shape[0] // block[1])


@cuda.jit(device=True)
def clamp(index, length):
    return min(max(index, 0), length - 1)


@cuda.jit
def to_grey(frame, grey):
    x, y = cuda.grid(2)
    if y < grey.shape[0] and x < grey.shape[1]:
        grey[y, x] = (BLUE * frame[y, x, 0] + GREEN * frame[y, x, 1] + RED * frame[y, x, 2] + 16384) >> 15


@cuda.jit
def find_changes(grey, previous, changed):
    x, y = cuda.grid(2)
    if y < grey.shape[0] and x < grey.shape[1]:
        changed[y, x] = 255 if abs(np.int32(grey[y, x]) - np.int32(previous[y, x])) > THRESHOLD else 0


@cuda.jit
def erode(changed, mask):
    x, y = cuda.grid(2)
    height, width = changed.shape
    if y < height and x < width:
        least = 255
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                least = min(least, changed[clamp(y + dy, height), clamp(x + dx, width)])
        mask[y, x] = least


@cuda.jit
def paint(frame, mask, painted):
    x, y = cuda.grid(2)
    if y < mask.shape[0] and x < mask.shape[1]:
        for channel in range(3):
            value = np.int32(frame[y, x, channel])
            painted[y, x, channel] = (value + (255 if channel == 2 else 0)) >> 1 if mask[y, x] else value


class NumbaSlot(Slot):
    def __init__(self, block, shape):
        self.block = block
        self.stream, self.worked = cuda.stream(), cuda.event(timing=False)
        self.input, self.output = (cuda.pinned_array(shape, np.uint8) for _ in range(2))
        self.frame, self.painted = (cuda.device_array(shape, np.uint8) for _ in range(2))
        self.grey, self.changed, self.mask = (cuda.device_array(shape[:2], np.uint8) for _ in range(3))

    def work(self, previous):
        launch = blocks_for(self.grey, self.block), self.block, self.stream
        to_grey[launch](self.frame, self.grey)
        find_changes[launch](self.grey, previous.grey, self.changed)
        erode[launch](self.changed, self.mask)
        paint[launch](self.frame, self.mask, self.painted)


@cuda.jit
def filter_rows(image, weights, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        total = np.float32(0)
        for k in range(TAPS):
            total += weights[k] * image[y, clamp(x + k - RADIUS, image.shape[1])]
        out[y, x] = total


@cuda.jit
def filter_columns(image, weights, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        total = np.float32(0)
        for k in range(TAPS):
            total += weights[k] * image[clamp(y + k - RADIUS, image.shape[0]), x]
        out[y, x] = total


def blur(block, image, weights, between, out):
    filter_rows[blocks_for(image, block), block](image, weights, between)
    filter_columns[blocks_for(image, block), block](between, weights, out)
