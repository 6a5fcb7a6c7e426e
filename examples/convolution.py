"""Blurs a photograph into convolution.png with a separable filter: by two plain kernels, and through shared memory.

With no file, it takes scikit-image's photograph of a cameraman (Lav Varshney, CC0).
"""

import argparse
import sys

import numpy as np
import scipy.ndimage
import skimage
from PIL import Image, ImageOps

import cudapy as cp
from cudapy import cuda

RADIUS = 8
TAPS = 2 * RADIUS + 1
TILE, BLOCK_ROWS = 32, 8  # A block of TILE x BLOCK_ROWS threads makes TILE x TILE pixels.
PADDED = TILE + 2 * RADIUS


def clamp(index, length):
    return min(max(index, 0), length - 1)


@cp.kernel
def filter_rows(image, weights, out):
    total = 0.0
    for k in range(TAPS):
        total += weights[k] * image[idy, clamp(idx + k - RADIUS, image.shape[1])]
    out[idy, idx] = total


@cp.kernel
def filter_columns(image, weights, out):
    total = 0.0
    for k in range(TAPS):
        total += weights[k] * image[clamp(idy + k - RADIUS, image.shape[0]), idx]
    out[idy, idx] = total


@cp.kernel
def filter_rows_shared(image, weights, out):
    tile = cuda.shared.array((TILE, PADDED), cp.float32)
    height, width = image.shape
    top, left, x = blockIdx.y * TILE, blockIdx.x * TILE, threadIdx.x
    for y in range(threadIdx.y, TILE, BLOCK_ROWS):
        for column in range(x, PADDED, TILE):
            tile[y, column] = image[clamp(top + y, height), clamp(left + column - RADIUS, width)]
    cuda.syncthreads()
    for y in range(threadIdx.y, TILE, BLOCK_ROWS):
        if top + y < height and left + x < width:
            total = 0.0
            for k in range(TAPS):
                total += weights[k] * tile[y, x + k]
            out[top + y, left + x] = total


@cp.kernel
def filter_columns_shared(image, weights, out):
    tile = cuda.shared.array((PADDED, TILE), cp.float32)
    height, width = image.shape
    top, left, x = blockIdx.y * TILE, blockIdx.x * TILE, threadIdx.x
    for y in range(threadIdx.y, PADDED, BLOCK_ROWS):
        tile[y, x] = image[clamp(top + y - RADIUS, height), clamp(left + x, width)]
    cuda.syncthreads()
    for y in range(threadIdx.y, TILE, BLOCK_ROWS):
        if top + y < height and left + x < width:
            total = 0.0
            for k in range(TAPS):
                total += weights[k] * tile[y + k, x]
            out[top + y, left + x] = total


def blur_plain(image, weights, between, out):
    height, width = image.shape
    filter_rows(width, height)(image, weights, between)
    filter_columns(width, height)(between, weights, out)


def blur_shared(image, weights, between, out):
    blocks = tuple(-(-extent // TILE) for extent in reversed(image.shape))
    filter_rows_shared[blocks, (TILE, BLOCK_ROWS)](image, weights, between)
    filter_columns_shared[blocks, (TILE, BLOCK_ROWS)](between, weights, out)


def blur_in_scipy(image, weights):
    between = scipy.ndimage.correlate1d(image, weights, axis=1, mode="nearest")
    return scipy.ndimage.correlate1d(between, weights, axis=0, mode="nearest")


def gaussian():
    weights = np.exp(-0.5 * np.linspace(-2.5, 2.5, TAPS, dtype=np.float32) ** 2)
    return weights / weights.sum()


def load(path):
    """In grey, from 0 for the darkest pixel to 1 for the brightest."""
    with Image.open(path) as picture:
        grey = np.asarray(ImageOps.exif_transpose(picture).convert("F"))
    if not np.isfinite(grey).all():
        raise ValueError("some of its pixels are infinite or NaN")
    return (grey - grey.min()) / (np.ptp(grey) or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a picture, which is read in grey")
    options = parser.parse_args()

    try:
        photo = load(options.file) if options.file else skimage.data.camera()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        parser.error(f"cannot use {options.file} as a picture, such as a PNG or JPEG file: {error}")
    image, weights = skimage.util.img_as_float32(photo), gaussian()
    expected = blur_in_scipy(image, weights)
    for name, blur in {"plain": blur_plain, "shared-memory": blur_shared}.items():
        arrays = cp.CudaArray(image), cp.CudaArray(weights), *cp.zeros((2, *image.shape), np.float32)
        timing = cp.benchmark(lambda blur=blur, arrays=arrays: blur(*arrays), repeat=3)
        blurred = arrays[-1].toHost()
        np.testing.assert_allclose(blurred, expected, rtol=1e-5, atol=1e-6)
        print(f"the {name} kernels are correct, and take {timing.median_ms:.3f} ms on {cp.current_device()}")
    Image.fromarray(skimage.util.img_as_ubyte(np.hstack([image, blurred]).clip(0, 1))).save("convolution.png")
    print("wrote convolution.png", file=sys.stderr)


if __name__ == "__main__":
    main()
