"""A differentiable PyTorch operation made of two kernels: softplus, log(1 + exp(x)), and its gradient."""

import math
import sys

import torch

import cudapy as cp


@cp.kernel
def softplus(x, y):
    y[idx] = max(x[idx], 0) + math.log1p(math.exp(-abs(x[idx])))


@cp.kernel
def softplus_gradient(x, grad_y, grad_x):
    grad_x[idx] = grad_y[idx] / (1 + math.exp(-x[idx]))


class Softplus(torch.autograd.Function):
    # The kernels read and write the tensors where they lie, on PyTorch's current stream.

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        y = x.new_empty(x.shape)
        softplus(x.numel())(x.detach().reshape(-1), y.view(-1))
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, grad_y):
        (x,) = ctx.saved_tensors
        grad_x = x.new_empty(x.shape)
        softplus_gradient(x.numel())(x.detach().reshape(-1), grad_y.detach().reshape(-1), grad_x.view(-1))
        return grad_x


def main():
    device = cp.current_device().replace("gpu", "cuda")
    if device != "cpu" and not torch.cuda.is_available():
        sys.exit("this PyTorch cannot use the GPU: install a build that suits the driver, or set CUDAPY_DEVICE=cpu")
    x = torch.randn(5, 7, dtype=torch.float64, device=device, requires_grad=True)
    torch.testing.assert_close(Softplus.apply(x), torch.nn.functional.softplus(x))
    torch.autograd.gradcheck(Softplus.apply, (x,))
    print(f"softplus and its gradient are correct on {device}")


if __name__ == "__main__":
    main()
