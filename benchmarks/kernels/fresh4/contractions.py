"""Loops that contract two arrays along an axis."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((48, 1800, 128), (3, 11, 16))
def attention_logits(t, heads, tokens, width):
    def kernel(query, key, logits):  # in float16, with the heads of a token side by side
        j, i, head = cuda.grid(3)
        tokens, heads, width = query.shape
        if head < heads and i < tokens and j < tokens:
            score = float32(0)
            for d in range(width):
                score += query[i, head, d] * key[j, head, d]
            logits[head, i, j] = score / math.sqrt(width)

    def product():
        logits.baddbmm_(query.transpose(0, 1), key.permute(1, 2, 0), beta=0, alpha=width**-0.5)

    query, key = (t.randn(tokens, heads, width, dtype=torch.float16) for _ in range(2))
    logits = t.out(heads, tokens, tokens, dtype=torch.float16)
    return Job(
        kernel,
        (query, key, logits),
        (tokens, tokens, heads),
        2 * width * logits.numel(),
        {"baddbmm": product},
        tolerance=2e-3,
        in_numba=False,
    )


@case((2464, 1100), (21, 13))
def supply_chain_tier(t, sectors, products):
    def kernel(requirements, demand, output):  # adds one more tier of suppliers, in an input-output model
        sector, product = cuda.grid(2)
        if sector < output.shape[0] and product < output.shape[1]:
            for buyer in range(demand.shape[0]):
                output[sector, product] += requirements[sector, buyer] * demand[buyer, product]

    requirements, demand = t.rand(sectors, sectors) / sectors, t.rand(sectors, products)
    output = t.updated(sectors, products)
    return Job(
        kernel,
        (requirements, demand, output),
        (sectors, products),
        2 * sectors * output.numel(),
        {"addmm": lambda: output.addmm_(requirements, demand)},
    )


def squared_distance(a, b):
    total = float32(0)
    for k in range(a.size):
        total += (a[k] - b[k]) ** 2
    return total


@case((90000, 512, 80), (37, 12, 10))
def codebook_search(t, frames, codes, width):
    def kernel(latent, codebook, distortion, chosen):  # of a speech codec's vector quantiser
        frame = cuda.grid(1)
        if frame < len(latent):
            least, winner = float32(math.inf), -1
            for code in range(len(codebook)):
                d = squared_distance(latent[frame], codebook[code])
                if d < least:
                    least, winner = d, code
            distortion[frame] = least
            chosen[frame] = winner

    def expanded():
        least, winner = torch.addmm(codebook.square().sum(1), latent, codebook.T, alpha=-2).min(1)
        return least.add_(torch.linalg.vector_norm(latent, dim=1).square_()), winner

    latent, codebook = t.randn(frames, width), t.randn(codes, width)
    arrays = latent, codebook, t.out(frames), t.out(frames, dtype=torch.int64)
    # Rounding may settle a few near ties the other way.
    return Job(kernel, arrays, (frames,), 3 * frames * codes * width, {"addmm": expanded}, tolerance=1e-2)


@case((2914, 730), (23, 9))
def density_matrix(t, functions, orbitals):
    def kernel(coefficients, occupation, density):  # of a self-consistent field; it is symmetric
        nu, mu = cuda.grid(2)
        if mu >= len(density) or nu > mu:
            return
        p = 0.0
        for i in range(len(occupation)):
            p += occupation[i] * coefficients[mu, i] * coefficients[nu, i]
        density[mu, nu] = p
        density[nu, mu] = p

    coefficients, occupation = t.randn(functions, orbitals, dtype=torch.float64), 2 * t.rand(orbitals).double()
    density = t.out(functions, functions, dtype=torch.float64)
    return Job(
        kernel,
        (coefficients, occupation, density),
        (functions, functions),
        functions * functions * orbitals,
        {"mm": lambda: torch.mm(coefficients * occupation, coefficients.T, out=density)},
        tolerance=1e-12,
    )


@case((3072, 7680, 16), (128, 128, 4))
def shared_fragments(t, queries, compounds, words):
    def kernel(query, library, common):  # the bits that two molecular fingerprints both have
        j, i = cuda.grid(2)
        if i < query.shape[0] and j < library.shape[0]:
            count = 0
            for w in range(query.shape[1]):
                count += cuda.popc(query[i, w] & library[j, w])
            common[i, j] = count

    def unpacked(prints):
        return (prints.view(torch.uint8)[:, :, None] >> shifts).bitwise_and_(1).flatten(1).view(torch.int8)

    query, library = (t.ints(256, n, 8 * words, dtype=torch.uint8).view(torch.int64) for n in (queries, compounds))
    common, shifts = t.out(queries, compounds, dtype=torch.int32), torch.arange(8, dtype=torch.uint8, device=t.device)
    step = "__int_as_float(__float_as_int(s) + __popc(__float_as_int(x) & __float_as_int(y)))"
    experts = {
        "int_mm": lambda: torch._int_mm(unpacked(query), unpacked(library).T),
        "hand": hand.product(query.view(torch.float32), library.view(torch.float32), common, True, "0", step),
    }
    return Job(kernel, (query, library, common), (compounds, queries), 2 * words * common.numel(), experts, tolerance=0)


@case((5200, 620, 2250), (30, 7, 19))
def modal_amplitudes(t, cells, modes, snapshots):
    def kernel(basis, flow, amplitude, n_cells, n_modes, n_times):  # of a reduced-order model, on flat arrays
        i = cuda.grid(1)
        if i < n_modes * n_times:
            mode, time = i // n_times, i % n_times
            a = float32(0)
            for cell in range(n_cells):
                a += basis[cell * n_modes + mode] * flow[cell * n_times + time]
            amplitude[i] = a

    basis, flow, amplitude = t.randn(cells * modes), t.randn(cells * snapshots), t.out(modes * snapshots)
    return Job(
        kernel,
        (basis, flow, amplitude, cells, modes, snapshots),
        (modes * snapshots,),
        2 * cells * modes * snapshots,
        {"mm": lambda: torch.mm(basis.view(cells, modes).T, flow.view(cells, snapshots)).view(-1)},
    )


@case((60, 14, 16, 768), (2, 3, 4, 10))
def patch_embedding(t, images, across, patch, width):
    def kernel(pixels, weight, bias, tokens):  # the first layer of a vision transformer
        feature, token, image = cuda.grid(3)
        if image < tokens.shape[0] and token < tokens.shape[1] and feature < tokens.shape[2]:
            size = weight.shape[2]
            across = pixels.shape[3] // size
            top, left = token // across * size, token % across * size
            value = bias[feature]
            for colour in range(3):
                for y in range(size):
                    for x in range(size):
                        value += weight[feature, colour, y, x] * pixels[image, colour, top + y, left + x]
            tokens[image, token, feature] = value

    def unfolded():
        patches = pixels.view(images, 3, across, patch, across, patch).permute(0, 2, 4, 1, 3, 5)
        return F.linear(patches.reshape(images, across * across, -1), weight.flatten(1), bias)

    pixels, weight = t.randn(images, 3, across * patch, across * patch), t.randn(width, 3, patch, patch)
    bias, tokens = t.randn(width), t.out(images, across * across, width)
    threads = width, across * across, images
    return Job(kernel, (pixels, weight, bias, tokens), threads, 6 * patch**2 * tokens.numel(), {"linear": unfolded})
