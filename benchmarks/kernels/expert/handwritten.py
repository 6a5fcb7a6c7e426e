"""Experts in CUDA C, for jobs that torch and CuPy can only do in several passes or with a general, slow kernel.

They use the textbook techniques with sizes fixed at compile time and fast math, and have not been tuned on a GPU.
"""

import functools

import numpy as np

import cudapy.compiler

HEAD = r"""
#define IN const float* __restrict__
#define OUT float* __restrict__
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define HUGE_FLOAT 3.0e38f
__device__ __forceinline__ void get4(float* to, const float* from) {
  float4 v = *(const float4*)from;
  to[0] = v.x; to[1] = v.y; to[2] = v.z; to[3] = v.w;
}
__device__ __forceinline__ void put4(float* to, const float* from) {
  *(float4*)to = make_float4(from[0], from[1], from[2], from[3]);
}
"""


def cuda_c(text, tensors, grid, block, **macros):
    """An expert that runs `text` through CuPy. On the CPU, cudapy's stand-in for PyCUDA runs it, as a check."""
    source = HEAD + "".join(f"#define {name} {value}\n" for name, value in macros.items()) + text
    grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]

    @functools.cache
    def launcher():
        addresses = tuple(np.uint64(t.data_ptr()) for t in tensors)
        if tensors[0].is_cuda:
            import cupy

            kernel = cupy.RawKernel(source, "expert", ("--use_fast_math",))
            return lambda: kernel(grid, block, addresses)
        kernel = cudapy.compiler.SourceModule(source, no_extern_c=True).get_function("expert")
        return lambda: kernel(*map(int, addresses), grid=grid, block=block)

    def call():
        launcher()()
        if not tensors[0].is_cuda:
            cudapy.synchronize()  # There torch shares no stream with it.

    call.source = source
    return call


def product(a, b, c, b_transposed, start, step, finish="s"):
    """c[i, j] folds `step` of s, x = a[i, k] and y = b[k, j]: 128 x 128 tiles in shared memory, 8 x 8 in registers."""
    (m, n), k = c.shape, a.shape[1]
    assert m % 128 == n % 128 == k % 8 == 0
    return cuda_c(
        r"""
extern "C" __global__ void __launch_bounds__(256, 2) expert(IN a, IN b, OUT c) {
  __shared__ float4 tiles[2][2][8][33];
  int t = threadIdx.x, tx = t % 16 * 4, ty = t / 16 * 4, i0 = blockIdx.y * 128, j0 = blockIdx.x * 128;
  a += (i0 + t / 2) * K + t % 2 * 4;
  b += TRANSPOSED ? (j0 + t / 2) * K + t % 2 * 4 : t / 32 * N + j0 + t % 32 * 4;
  float total[8][8], next_a[4], next_b[4];
  EACH(i, 8) EACH(j, 8) total[i][j] = START;
  get4(next_a, a); get4(next_b, b);
  _Pragma("unroll 1") for (int k0 = 0; k0 < K; k0 += 8) {
    float *as = (float*)tiles[k0 / 8 % 2][0], *bs = (float*)tiles[k0 / 8 % 2][1];
    EACH(q, 4) as[(t % 2 * 4 + q) * 132 + t / 2] = next_a[q];
    if (TRANSPOSED) { EACH(q, 4) bs[(t % 2 * 4 + q) * 132 + t / 2] = next_b[q]; }
    else put4(bs + t / 32 * 132 + t % 32 * 4, next_b);
    __syncthreads();
    if (k0 + 8 < K) { get4(next_a, a + k0 + 8); get4(next_b, b + (k0 + 8) * (TRANSPOSED ? 1 : N)); }
    EACH(k, 8) {
      float xs[8], ys[8];
      EACH(h, 2) { get4(xs + 4 * h, as + k * 132 + ty + 64 * h); get4(ys + 4 * h, bs + k * 132 + tx + 64 * h); }
      EACH(i, 8) EACH(j, 8) { float s = total[i][j], x = xs[i], y = ys[j]; total[i][j] = STEP; }
    }
  }
  EACH(i, 8) {
    EACH(j, 8) { float s = total[i][j]; total[i][j] = FINISH; }
    EACH(h, 2) put4(c + (i0 + ty + i % 4 + i / 4 * 64) * N + j0 + tx + 64 * h, total[i] + 4 * h);
  }
}""",
        (a, b, c),
        (n // 128, m // 128),
        (256,),
        N=n,
        K=k,
        TRANSPOSED=int(b_transposed),
        START=start,
        STEP=step,
        FINISH=finish,
    )


def window(a, weights, out, radius, radius_z, point):
    """Experts for a stencil whose `point` sets s from AT(dz, dy, dx), w and z. A thread keeps a tile in registers."""
    ny, nx = a.shape[-2:]
    nz = a.numel() // (ny * nx)
    assert nx % 4 == ny % 8 == 0 and (not radius_z or nz % 4 == 0)
    text = r"""
#define AT(dz, dy, dx) v[d + RZ + (dz)][r + R + (dy)][c + 4 + (dx)]
extern "C" __global__ void expert(IN a, IN w, OUT out) {
  int t = blockIdx.x * 128 + threadIdx.x;
  int x = t % (NX / 4) * 4, y = t / (NX / 4) % (NY / ROWS) * ROWS, z = t / (NX / 4) / (NY / ROWS) * DEPTH;
  if (z >= NZ) return;
  float v[DEPTH + 2 * RZ][ROWS + 2 * R][12] = {};
  EACH(d, DEPTH + 2 * RZ) EACH(r, ROWS + 2 * R) {
    bool inside = unsigned(z + d - RZ) < NZ && unsigned(y + r - R) < NY;
    const float* p = a + (z * NY + y) * NX + x + ((d - RZ) * NY + r - R) * NX;
    if (inside) get4(v[d][r] + 4, p);
    if (inside && x > 0) { if (R > 1) get4(v[d][r], p - 4); else v[d][r][3] = p[-1]; }
    if (inside && x + 4 < NX) { if (R > 1) get4(v[d][r] + 8, p + 4); else v[d][r][8] = p[4]; }
  }
  EACH(d, DEPTH) EACH(r, ROWS) {
    float row[4];
    EACH(c, 4) { float s = 0; POINT; row[c] = s; }
    put4(out + ((z + d) * NY + y + r) * NX + x, row);
  }
}"""
    return {
        f"hand{depth}x{rows}": cuda_c(
            text,
            (a, weights, out),
            (-(-a.numel() // (512 * depth * rows)),),
            (128,),
            NX=nx,
            NY=ny,
            NZ=nz,
            R=radius,
            RZ=radius_z,
            DEPTH=depth,
            ROWS=rows,
            POINT=point,
        )
        for depth, rows in ([(1, 4), (2, 2)] if radius_z else [(1, 4), (1, 8)])
    }


def log_sum_exp(x, labels, out, finish="total"):
    """One block for each row and one pass over it, rescaling the sum as the maximum grows."""
    rows, n = x.shape
    assert n % 4 == 0
    return cuda_c(
        r"""
__device__ __forceinline__ void merge(float& m, float& s, float m2, float s2) {
  float top = fmaxf(m, m2);
  s = s * __expf(m - top) + s2 * __expf(m2 - top);
  m = top;
}
extern "C" __global__ void expert(IN x, const long long* labels, OUT out) {
  __shared__ float tops[4], sums[4];
  x += (long long)blockIdx.x * N;
  float m = -HUGE_FLOAT, s = 0;
  _Pragma("unroll 4") for (int j = 4 * threadIdx.x; j < N; j += 512) {
    float v[4], part = 0;
    get4(v, x + j);
    float top = fmaxf(fmaxf(v[0], v[1]), fmaxf(v[2], v[3]));
    EACH(q, 4) part += __expf(v[q] - top);
    merge(m, s, top, part);
  }
  EACH(q, 5) merge(m, s, __shfl_xor_sync(~0u, m, 1 << q), __shfl_xor_sync(~0u, s, 1 << q));
  if (threadIdx.x % 32 == 0) { tops[threadIdx.x / 32] = m; sums[threadIdx.x / 32] = s; }
  __syncthreads();
  if (threadIdx.x) return;
  EACH(q, 3) merge(m, s, tops[q + 1], sums[q + 1]);
  float total = m + logf(s);
  out[blockIdx.x] = FINISH;
}""",
        (x, labels, out),
        (rows,),
        (128,),
        N=n,
        FINISH=finish,
    )


def transpose(a, out):
    """out[b, c, r] = a[b, r, c] for views whose last axes are contiguous, through 64 x 64 tiles in shared memory."""
    batches, rows, columns = a.shape
    assert rows % 64 == columns % 64 == 0 and a.stride(2) == out.stride(2) == 1
    return cuda_c(
        r"""
extern "C" __global__ void expert(IN a, OUT out) {
  __shared__ float tile[64][65];
  int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16, c0 = blockIdx.x * 64, r0 = blockIdx.y * 64;
  float v[4][4];
  EACH(i, 4) get4(v[i], a + blockIdx.z * A0 + (r0 + y + 16 * i) * A1 + c0 + x);
  EACH(i, 4) EACH(q, 4) tile[y + 16 * i][x + q] = v[i][q];
  __syncthreads();
  EACH(i, 4) EACH(q, 4) v[i][q] = tile[x + q][y + 16 * i];
  EACH(i, 4) put4(out + blockIdx.z * OUT0 + (c0 + y + 16 * i) * OUT1 + r0 + x, v[i]);
}""",
        (a, out),
        (columns // 64, rows // 64, batches),
        (256,),
        A0=a.stride(0),
        A1=a.stride(1),
        OUT0=out.stride(0),
        OUT1=out.stride(1),
    )


def all_pairs(targets, sources, weights, out, pair):
    """`pair` adds to s[] from dx, dy, dz and w. A thread has four targets, and a block's warps share the sources."""
    assert len(targets) % 128 == len(sources) % 32 == 0
    return cuda_c(
        r"""
extern "C" __global__ void expert(IN targets, IN sources, IN weights, OUT out) {
  __shared__ float parts[8][128 * OUTS];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float at[4][3], total[4][OUTS] = {};
  EACH(i, 4) EACH(q, 3) at[i][q] = targets[(blockIdx.x * 128 + lane + 32 * i) * 3 + q];
  _Pragma("unroll 2") for (int j = 4 * warp; j < N; j += 32) {
    float p[12], ws[4];
    EACH(q, 3) get4(p + 4 * q, sources + 3 * j + 4 * q);
    get4(ws, weights + j);
    EACH(k, 4) EACH(i, 4) {
      float dx = p[3 * k] - at[i][0], dy = p[3 * k + 1] - at[i][1], dz = p[3 * k + 2] - at[i][2];
      float w = ws[k], *s = total[i];
      PAIR;
    }
  }
  EACH(i, 4) EACH(q, OUTS) parts[warp][(lane + 32 * i) * OUTS + q] = total[i][q];
  __syncthreads();
  for (int e = threadIdx.x; e < 128 * OUTS; e += 256) {
    float s = 0;
    EACH(q, 8) s += parts[q][e];
    out[blockIdx.x * 128 * OUTS + e] = s;
  }
}""",
        (targets, sources, weights, out),
        (len(targets) // 128,),
        (256,),
        N=len(sources),
        OUTS=out[0].numel(),
        PAIR=pair,
    )
