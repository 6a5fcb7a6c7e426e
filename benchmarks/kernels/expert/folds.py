"""Experts in CUDA C that fold each row or each column of a matrix, reading it once."""

from kernels.expert.handwritten import cuda_c


def rows(x, other, out, body):
    """A warp holds a row of `x` in registers, and runs `body`.

    There ITEMS(code) runs for each element e at place k, SUM(s) and MAX(s) combine the lanes' values, and STORE
    writes the elements to `out`, which may be `x`.
    """
    count, n = len(x), x[0].numel()
    assert count % 4 == n % 4 == 0
    return cuda_c(
        r"""
#define QUADS EACH(i, STEPS) if (4 * lane + 128 * i < N)
#define ITEMS(...) QUADS EACH(q, 4) { int k = 4 * lane + 128 * i + q; float& e = v[i][q]; (void)k; __VA_ARGS__; }
#define SUM(s) EACH(q, 5) s += __shfl_xor_sync(~0u, s, 1 << q)
#define MAX(s) EACH(q, 5) s = fmaxf(s, __shfl_xor_sync(~0u, s, 1 << q))
#define STORE QUADS put4(out + row * N + 4 * lane + 128 * i, v[i])
extern "C" __global__ void expert(const float* x, IN other, float* out) {
  int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
  float v[STEPS][4];
  QUADS get4(v[i], x + row * N + 4 * lane + 128 * i);
  BODY;
}""",
        (x, other, out),
        (count // 4,),
        (128,),
        N=n,
        STEPS=-(-n // 128),
        BODY=body,
    )


def any_rows(parameters, tensors, count, n, body):
    """A warp runs `body` for each of `count` rows, whose length `n` and type are free. `parameters` names `tensors`.

    There ITEMS(code) runs for each of a lane's places k, which is its i-th of STEPS. SUM(s), MIN(s) and MAX(s) combine
    the lanes' values.
    """
    text = r"""
#define ITEMS(...) EACH(i, STEPS) { int k = lane + 32 * i; if (k < N) { __VA_ARGS__; } }
#define SUM(s) EACH(q, 5) s += __shfl_xor_sync(~0u, s, 1 << q)
#define MIN(s) EACH(q, 5) { auto other = __shfl_xor_sync(~0u, s, 1 << q); s = other < s ? other : s; }
#define MAX(s) EACH(q, 5) s = fmaxf(s, __shfl_xor_sync(~0u, s, 1 << q))
extern "C" __global__ void expert(PARAMETERS) {
  int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= COUNT) return;
"""
    macros = {"PARAMETERS": parameters, "COUNT": count, "N": n, "STEPS": -(-n // 32)}
    return cuda_c(text + body + "\n}", tensors, (-(-count // 4),), (128,), **macros)


def columns(x, out, step, finish):
    """A thread walks down four columns. `step` changes s[], zeros at first, by the element e; `finish` is stored."""
    count = out.numel()
    assert count % 4 == 0
    return cuda_c(
        r"""
extern "C" __global__ void expert(IN x, OUT out) {
  int column = (blockIdx.x * 128 + threadIdx.x) * 4;
  if (column >= COUNT) return;
  float state[4][2] = {}, v[4];
  _Pragma("unroll 8") for (int k = 0; k < N; k++) {
    get4(v, x + k * COUNT + column);
    EACH(q, 4) { float e = v[q], *s = state[q]; STEP; }
  }
  EACH(q, 4) { float* s = state[q]; v[q] = FINISH; }
  put4(out + column, v);
}""",
        (x, out),
        (-(-count // 512),),
        (128,),
        N=len(x),
        COUNT=count,
        STEP=step,
        FINISH=finish,
    )
