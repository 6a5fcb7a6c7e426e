"""A thread for each row or column."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((60000, 2000), (12, 200))
def gene_correlations(t, genes, samples):
    def kernel(expression, trait, r):  # Pearson's, by the one-pass formula
        gene = cuda.grid(1)
        if gene >= expression.shape[0]:
            return
        n = trait.size
        sx = sy = sxx = syy = sxy = float32(0)
        for k in range(n):
            x = expression[gene, k]
            y = trait[k]
            sx += x
            sy += y
            sxx += x**2
            syy += y**2
            sxy += x * y
        r[gene] = (n * sxy - sx * sy) / math.sqrt((n * sxx - sx**2) * (n * syy - sy**2))

    def centred():
        x, y = expression - expression.mean(1, keepdim=True), trait - trait.mean()
        return x @ y / (x.norm(dim=1) * y.norm())

    expression, trait, r = t.randn(genes, samples), t.randn(samples), t.out(genes)
    warps = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN expression, IN trait, OUT r) {
  int gene = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
  float s[5] = {}, x[4], y[4];
  _Pragma("unroll 4") for (int k = 4 * lane; k < N; k += 128) {
    get4(x, expression + gene * N + k); get4(y, trait + k);
    EACH(q, 4) { s[0] += x[q]; s[1] += y[q]; s[2] += x[q] * x[q]; s[3] += y[q] * y[q]; s[4] += x[q] * y[q]; }
  }
  EACH(i, 5) EACH(q, 5) s[i] += __shfl_xor_sync(~0u, s[i], 1 << q);
  if (lane == 0) r[gene] = (N * s[4] - s[0] * s[1]) / sqrtf((N * s[2] - s[0] * s[0]) * (N * s[3] - s[1] * s[1]));
}""",
        (expression, trait, r),
        (genes // 4,),
        (128,),
        N=samples,
    )
    return Job(kernel, (expression, trait, r), (genes,), 8 * genes * samples, {"centred": centred, "hand": warps})


@case((252, 400 * 1024), (20, 512))
def max_drawdown(t, days, paths):
    def kernel(price, drawdown):
        path = cuda.grid(1)
        if path < price.shape[1]:
            peak = price[0, path]
            worst = float32(0)
            for day in range(1, price.shape[0]):
                if price[day, path] > peak:
                    peak = price[day, path]
                else:
                    worst = max(worst, (peak - price[day, path]) / peak)
            drawdown[path] = worst

    def running_peak():
        peak = price.cummax(0).values
        return (peak - price).div_(peak).amax(0)

    price, drawdown = t.randn(days, paths).mul_(0.02).cumsum_(0).exp_(), t.out(paths)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN price, OUT drawdown) {
  int path = (blockIdx.x * 128 + threadIdx.x) * 4;
  float peak[4] = {}, worst[4] = {}, p[4];
  _Pragma("unroll 8") for (int day = 0; day < DAYS; day++) {
    get4(p, price + day * PATHS + path);
    EACH(q, 4) { peak[q] = fmaxf(peak[q], p[q]); worst[q] = fmaxf(worst[q], (peak[q] - p[q]) / peak[q]); }
  }
  put4(drawdown + path, worst);
}""",
        (price, drawdown),
        (paths // 512,),
        (128,),
        DAYS=days,
        PATHS=paths,
    )
    return Job(kernel, (price, drawdown), (paths,), 3 * days * paths, {"cummax": running_peak, "hand": wide})


@case((50000, 720), (30, 50))
def transmittance(t, rays, layers):
    def kernel(passed, remaining):  # the light that is left after each layer
        ray = cuda.grid(1)
        if ray < passed.shape[0]:
            remaining[ray, 0] = passed[ray, 0]
            for layer in range(1, passed.shape[1]):
                remaining[ray, layer] = remaining[ray, layer - 1] * passed[ray, layer]

    passed, remaining = 1 - 0.01 * t.rand(rays, layers).double(), t.out(rays, layers, dtype=torch.float64)
    return Job(
        kernel,
        (passed, remaining),
        (rays,),
        rays * layers,
        {"cumprod": lambda: torch.cumprod(passed, 1, out=remaining)},
        tolerance=1e-12,
    )


@case((100000, 600), (30, 50))
def log_posteriors(t, cells, clusters):
    def kernel(log_joint, log_posterior):
        cell = cuda.grid(1)
        if cell < len(log_joint):
            row = log_joint[cell]
            largest = row[0]
            for value in row:
                if value > largest:
                    largest = value
            evidence = float32(0)
            for value in row:
                evidence += math.exp(value - largest)
            shift = largest + math.log(evidence)
            for cluster, value in enumerate(row):
                log_posterior[cell, cluster] = value - shift

    log_joint, log_posterior = t.randn(cells, clusters), t.out(cells, clusters)
    return Job(
        kernel,
        (log_joint, log_posterior),
        (cells,),
        5 * cells * clusters,
        {"log_softmax": lambda: torch.log_softmax(log_joint, 1)},
    )


@case((25000, 5000), (70, 33))
def ridge_gradient(t, samples, features):
    def kernel(x, residual, beta, penalty, gradient):  # x is a flat matrix, with a row for each sample
        start, stride = cuda.grid(1), cuda.gridsize(1)
        p = beta.shape[0]
        for j in range(start, p, stride):
            g = float32(0)
            for i in range(residual.shape[0]):
                g -= x[i * p + j] * residual[i]
            gradient[j] = g + penalty * beta[j]

    x, residual, beta, gradient = t.randn(samples, features), t.randn(samples), t.randn(features), t.out(features)
    return Job(
        kernel,
        (x.flatten(), residual, beta, 0.5, gradient),
        (features,),
        2 * samples * features,
        {"addmv": lambda: torch.addmv(beta, x.T, residual, beta=0.5, alpha=-1)},
    )


@case((400000, 4000), (300, 100))
def page_rank_step(t, pages, most_links):
    def kernel(first_link, source, share, rank, new_rank):
        page = cuda.grid(1)
        if page < rank.size:
            incoming = 0.0
            link = first_link[page]
            while link < first_link[page + 1]:
                incoming += share[link] * rank[source[link]]
                link += 1
            new_rank[page] = 0.15 / rank.size + 0.85 * incoming

    # Log-normal numbers of links, with a mean of about 65. A page's sources are spread out, and ascend.
    links = (40 * torch.randn(pages, device=t.device).exp()).clamp(1, most_links).int()
    first_link = F.pad(links.cumsum(0), (1, 0)).int()
    page = torch.repeat_interleave(links)
    count, gap = len(page), (pages // links)[page]
    place = torch.arange(count, dtype=torch.int32, device=t.device) - first_link[page]
    source = place * gap + t.ints(pages, count, dtype=torch.int32) % gap
    share, rank, new_rank = t.rand(count).double(), t.rand(pages).double() / pages, t.out(pages, dtype=torch.float64)
    matrix = torch.sparse_csr_tensor(first_link, source, share, (pages, pages))
    teleport = torch.full_like(rank, 0.15 / pages)
    return Job(
        kernel,
        (first_link, source, share, rank, new_rank),
        (pages,),
        2 * count,
        {"cusparse": lambda: torch.add(teleport, torch.mv(matrix, rank), alpha=0.85)},
        tolerance=1e-12,
    )
