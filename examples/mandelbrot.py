"""Draws the Mandelbrot set into mandelbrot.png, with one thread for each pixel."""

import struct
import timeit
import zlib
from pathlib import Path

import numpy as np

import cudapy as cp

WIDTH, HEIGHT, STEPS = 1200, 900, 100
LEFT, TOP, PIXEL = -2.3, -1.2, 3.2 / WIDTH


def escape_time(c):
    z = 0j
    for step in range(STEPS):
        if z.real * z.real + z.imag * z.imag > 4:
            return step
        z = z * z + c
    return STEPS


@cp.kernel
def mandelbrot(counts):
    counts[idy, idx] = escape_time(complex(LEFT + idx * PIXEL, TOP + idy * PIXEL))


def mandelbrot_in_numpy():
    y, x = np.indices((HEIGHT, WIDTH)).reshape(2, -1)
    c = (LEFT + x * PIXEL) + 1j * (TOP + y * PIXEL)
    z, pixels, counts = np.zeros_like(c), np.arange(c.size), np.zeros(c.size, np.uint8)
    for _ in range(STEPS):
        inside = z.real * z.real + z.imag * z.imag <= 4
        z, c, pixels = z[inside], c[inside], pixels[inside]
        z = z * z + c
        counts[pixels] += 1
    return counts.reshape(HEIGHT, WIDTH)


def write_png(path, rgb):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, _ = rgb.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in rgb)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def main():
    device_counts = cp.CudaArray.allocate((HEIGHT, WIDTH), cp.uint8)

    def launch():
        mandelbrot(WIDTH, HEIGHT)(device_counts)
        cp.synchronize()

    launch()
    counts = device_counts.toHost()
    # On the set's edge, a difference in rounding can change the count.
    np.testing.assert_array_less(np.mean(counts != mandelbrot_in_numpy()), 0.001)

    shade = (counts % STEPS / STEPS)[..., None] ** np.array([0.9, 0.55, 0.3])
    write_png("mandelbrot.png", (255 * shade).astype(np.uint8))

    ours = min(timeit.repeat(launch, number=1))
    theirs = timeit.timeit(mandelbrot_in_numpy, number=1)
    print(f"mandelbrot.png, {WIDTH} x {HEIGHT}, is correct")
    print(f"cudapy on {cp.current_device()}: {ours * 1000:.2f} ms, NumPy: {theirs * 1000:.2f} ms")


if __name__ == "__main__":
    main()
