"""Trains a 4-100-100-3 network to tell irises apart, and plots its loss in neural_network.png.

With no file, it takes scikit-learn's copy of the iris data (E. Anderson and R. A. Fisher, 1936).
"""

import argparse
import itertools
import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import cudapy as cp

HIDDEN = (100, 100)
RATE = 0.2


@cp.fuse
def activate(product, bias):
    return np.maximum(product + bias, 0)


@cp.fuse
def softmax(product, bias):
    scores = product + bias
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


@cp.fuse
def cross_entropy(chances, wanted):
    return -(wanted * np.log(np.maximum(chances, 1e-30))).sum()


@cp.fuse
def descend(values, gradient):
    return values - RATE * gradient


def make_layers(sizes):
    """The weights and the bias of each layer."""
    random = np.random.default_rng(0)
    return [
        (cp.CudaArray(random.normal(0, inputs**-0.5, (inputs, outputs)), np.float32), cp.zeros(outputs, np.float32))
        for inputs, outputs in itertools.pairwise(sizes)
    ]


def forward(layers, samples):
    """The chance of each class."""
    for weights, bias in layers[:-1]:
        samples = activate(samples @ weights, bias)
    weights, bias = layers[-1]
    return softmax(samples @ weights, bias)


def mean_loss(layers, samples, wanted):
    return cross_entropy(forward(layers, samples), wanted) / len(samples)


def train_once(layers, samples, wanted):
    """The layers after one step of gradient descent."""
    gradients = cp.grad(mean_loss)(layers, samples, wanted)
    return [tuple(map(descend, layer, gradient)) for layer, gradient in zip(layers, gradients, strict=True)]


def load(path):
    if path is None:
        return load_iris(return_X_y=True)
    table = np.loadtxt(path, str, delimiter=",", skiprows=1, ndmin=2, quotechar='"')
    if table.shape[1] < 2:
        raise ValueError("it needs two columns or more, with commas between them")
    samples = table[:, :-1].astype(float)
    _, labels, counts = np.unique(table[:, -1], return_inverse=True, return_counts=True)
    if not np.isfinite(samples).all():
        raise ValueError("some of its numbers are infinite or NaN")
    if len(counts) < 2 or counts.min() < 4:
        raise ValueError("its last column needs two classes or more, with at least four rows of each")
    return samples, labels


def plot(losses):
    figure = Figure(layout="constrained")
    figure.add_subplot(xlabel="epoch", ylabel="cross-entropy on the training data").semilogy(losses)
    figure.savefig("neural_network.png")
    print("wrote neural_network.png", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a CSV file with a header; each row has numbers, and then a class")
    parser.add_argument("--epochs", type=int, default=200)
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be at least 1")
    try:
        samples, labels = load(options.file)
    except (OSError, ValueError) as error:
        parser.error(
            f"cannot use {options.file} as a CSV file with a header, then rows of numbers and a class: {error}"
        )

    train, test, train_labels, test_labels = train_test_split(samples, labels, stratify=labels, random_state=0)
    scaler = StandardScaler().fit(train)
    train, test = (scaler.transform(part).astype(np.float32) for part in (train, test))
    classes = labels.max() + 1

    layers = make_layers([train.shape[1], *HIDDEN, classes])
    data = cp.CudaArray(train), cp.CudaArray(np.eye(classes, dtype=np.float32)[train_labels])
    losses = []
    for epoch in range(1, options.epochs + 1):
        layers = train_once(layers, *data)
        losses.append(float(mean_loss(layers, *data)))
        print(f"\repoch {epoch} of {options.epochs}: loss {losses[-1]:.4f}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    plot(losses)

    # Given our weights, scikit-learn's network must agree with ours.
    peer = MLPClassifier(HIDDEN).partial_fit(train, train_labels, classes=np.arange(classes))
    peer.coefs_, peer.intercepts_ = ([array.toHost() for array in part] for part in zip(*layers, strict=True))
    if classes == 2:  # It then has a single output, for the difference of our two.
        peer.coefs_[-1], peer.intercepts_[-1] = np.diff(peer.coefs_[-1]), np.diff(peer.intercepts_[-1])
    chances = forward(layers, cp.CudaArray(test)).toHost()
    np.testing.assert_allclose(chances, peer.predict_proba(test), atol=1e-4)
    expected_loss = log_loss(train_labels, peer.predict_proba(train))
    np.testing.assert_allclose(losses[-1], expected_loss, atol=1e-4)

    accuracy = np.mean(chances.argmax(axis=1) == test_labels)
    print(f"the network on {cp.current_device()} is correct, and gets {accuracy:.1%} of {len(test)} held-out samples")
    if options.file is None and accuracy < 0.93:
        sys.exit("it should get at least 93% of the irises")


if __name__ == "__main__":
    main()
