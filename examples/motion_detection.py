"""Paints what moves in a video red, and writes the busiest frame to motion.png.

With no source, it makes a clip from scikit-image's photograph of Eileen Collins (NASA, public domain).
"""

import argparse
import collections
import itertools
import signal
import sys
import threading

import cv2
import numpy as np
import skimage.data

import cudapy as cp

THRESHOLD = 25
BLUE, GREEN, RED = 3735, 19235, 9798  # Each colour's share of brightness, out of 2**15, as in OpenCV.
FRAMES_IN_FLIGHT = 3  # One going up, one being worked on, one coming down.


@cp.kernel
def to_grey(frame, grey):
    total = BLUE * frame[idy, idx, 0] + GREEN * frame[idy, idx, 1] + RED * frame[idy, idx, 2]
    grey[idy, idx] = (total + 2**14) >> 15


@cp.kernel
def find_changes(grey, previous, changed):
    changed[idy, idx] = 255 if abs(grey[idy, idx] - previous[idy, idx]) > THRESHOLD else 0


@cp.kernel
def erode(changed, mask):
    height, width = changed.shape
    least = 255
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            least = min(least, changed[min(max(idy + dy, 0), height - 1), min(max(idx + dx, 0), width - 1)])
    mask[idy, idx] = least


@cp.kernel
def paint(frame, mask, painted):
    for channel in range(3):
        value = frame[idy, idx, channel]
        painted[idy, idx, channel] = (value + (255 if channel == 2 else 0)) >> 1 if mask[idy, idx] else value


class Slot:
    """The memory and the stream of one frame in flight."""

    def __init__(self, shape):
        self.stream, self.worked = cp.Stream(), cp.Event(timing=False)
        self.input, self.output = (cp.pinned_array(shape, np.uint8) for _ in range(2))
        self.frame, self.painted = (cp.zeros(shape, np.uint8) for _ in range(2))
        self.grey, self.changed, self.mask = (cp.zeros(shape[:2], np.uint8) for _ in range(3))

    def work(self, previous):
        height, width = self.grey.shape
        to_grey(width, height, stream=self.stream)(self.frame, self.grey)
        find_changes(width, height, stream=self.stream)(self.grey, previous.grey, self.changed)
        erode(width, height, stream=self.stream)(self.changed, self.mask)
        paint(width, height, stream=self.stream)(self.frame, self.mask, self.painted)

    def submit(self, previous):
        """Queues the way from `input` to `output`. Only the kernels wait for the previous frame."""
        self.frame.copy_to_device(self.input, self.stream)
        if previous is not self:
            previous.worked.wait(self.stream)
        self.work(previous)
        self.worked.record(self.stream)
        self.painted.copy_to_host(self.output, self.stream)

    def finish(self):
        self.stream.synchronize()
        return self


def detect(frames, slots):
    """Yields each frame's finished slot, which is valid until the next one is asked for."""
    pending, previous = collections.deque(), slots[0]
    for frame, slot in zip(frames, itertools.cycle(slots)):
        slot.input[...] = frame
        slot.submit(previous)
        pending.append(previous := slot)
        if len(pending) == len(slots):
            yield pending.popleft().finish()
    for slot in pending:
        yield slot.finish()


def detect_in_numpy(frame, previous_grey=None):
    """The grey frame, the mask and the painted frame."""
    wide = frame.astype(np.int32)
    grey = ((BLUE * wide[..., 0] + GREEN * wide[..., 1] + RED * wide[..., 2] + 2**14) >> 15).astype(np.int16)
    changed = np.pad(abs(grey - (grey if previous_grey is None else previous_grey)) > THRESHOLD, 1, "edge")
    rows = changed[:-2] & changed[1:-1] & changed[2:]
    mask = rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]
    painted = frame.copy()
    painted[mask] = (wide[mask] + np.array([0, 0, 255])) >> 1
    return grey, mask * np.uint8(255), painted


def mask_in_opencv(frame, previous):
    difference = cv2.absdiff(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.cvtColor(previous, cv2.COLOR_BGR2GRAY))
    return cv2.erode(cv2.threshold(difference, THRESHOLD, 255, cv2.THRESH_BINARY)[1], np.ones((3, 3), np.uint8))


def make_clip(width, height, count):
    """A small copy of a photograph drifts across the photograph."""
    photo = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2BGR)
    scene, side = cv2.resize(photo, (width, height)), min(width, height) // 3
    sprite = cv2.resize(photo, (side, side))
    for along in np.linspace(0, 1, count):
        top, left = int(along * (height - side)), int(along * (width - side))
        frame = scene.copy()
        frame[top : top + side, left : left + side] = sprite
        yield frame


def read_video(source):
    capture = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    try:
        while (frame := capture.read()[1]) is not None:
            yield frame
    finally:
        capture.release()


def until_interrupted(frames):
    """Ctrl-C ends the video, as a camera's has no end of its own."""
    interrupted = threading.Event()
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield from itertools.takewhile(lambda _: not interrupted.is_set(), frames)
    finally:
        signal.signal(signal.SIGINT, previous)


def check_and_draw(finished, previous):
    grey, most = None, -1
    for number, slot in enumerate(finished, 1):
        mask = slot.mask.toHost()
        grey, expected_mask, painted = detect_in_numpy(slot.input, grey)
        np.testing.assert_array_equal(mask, expected_mask)
        np.testing.assert_array_equal(mask, mask_in_opencv(slot.input, previous))
        np.testing.assert_array_equal(slot.output, painted)
        previous, moving = slot.input.copy(), np.count_nonzero(mask)
        if moving > most:
            most = moving
            if not cv2.imwrite("motion.png", slot.output):
                sys.exit("cannot write motion.png in the working folder")
        print(f"\rframe {number}: {moving / mask.size:6.1%} moves", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    print(f"{number} frames on {cp.current_device()} are correct; in motion.png, {most} pixels move")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", help="a video file, or the number of a camera; Ctrl-C stops it")
    parser.add_argument("--frames", type=int, help="stop after this many (default: all, or 30 of the made clip)")
    parser.add_argument("--size", type=int, default=720, help="the height of the made clip")
    options = parser.parse_args()
    if options.size < 3 or (options.frames is not None and options.frames < 2):
        parser.error("--size must be at least 3, and --frames at least 2")

    made = make_clip(options.size * 16 // 9, options.size, options.frames or 30)
    frames = itertools.islice(read_video(options.source) if options.source else made, options.frames)
    if (first := next(frames, None)) is None:
        parser.error(f"OpenCV read no frame from {options.source}: give a video file that exists, or a camera's number")
    if (second := next(frames, None)) is None:
        parser.error(f"{options.source} has only one frame, and motion needs two")
    slots = [Slot(first.shape) for _ in range(FRAMES_IN_FLIGHT)]
    check_and_draw(detect(itertools.chain([first, second], until_interrupted(frames)), slots), first)


if __name__ == "__main__":
    main()
