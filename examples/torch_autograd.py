"""A kernel as a differentiable PyTorch operation: a linear recurrence along each row. cudapy derives its gradient."""

import sys

import torch

import cudapy as cp


@cp.kernel
def recur(gates, inputs, states):
    state = 0.0
    for step in range(inputs.shape[1]):
        state = gates[idx, step] * state + inputs[idx, step]
        states[idx, step] = state


@cp.torch_function
def recurrence(gates, inputs):
    # It is given device arrays, and its launches go to PyTorch's current stream.
    states = cp.empty_like(inputs)
    recur(len(inputs))(gates, inputs, states)
    return states


def recurrence_in_torch(gates, inputs):
    states = [torch.zeros_like(inputs[:, 0])]
    for gate, value in zip(gates.T, inputs.T, strict=True):
        states.append(gate * states[-1] + value)
    return torch.stack(states[1:], dim=1)


def main():
    device = cp.current_device().replace("gpu", "cuda")
    if device != "cpu" and not torch.cuda.is_available():
        sys.exit("this PyTorch cannot use the GPU: install a build that suits the driver, or set CUDAPY_DEVICE=cpu")
    leaves = scores, inputs = [torch.randn(5, 70, device=device, requires_grad=True) for _ in range(2)]
    ours, theirs = (f(scores.sigmoid(), inputs).square().mean() for f in (recurrence, recurrence_in_torch))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, leaves), torch.autograd.grad(theirs, leaves))
    print(f"the recurrence and its gradient are correct on {device}")


if __name__ == "__main__":
    main()
