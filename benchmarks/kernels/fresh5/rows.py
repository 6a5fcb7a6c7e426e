"""A thread for each row or column."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import folds
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((150000, 360), (9, 40))
def present_value(t, loans, months):
    def kernel(payments, rate, value, duration):  # of each mortgage, at its own rate
        loan = cuda.grid(1)
        if loan < len(rate):
            discount, worth, weighted = 1.0, 0.0, 0.0
            monthly = 1 / (1 + rate[loan] / 12)
            for month in range(payments.shape[1]):
                discount *= monthly
                worth += discount * payments[loan, month]
                weighted += (month + 1) * discount * payments[loan, month]
            value[loan] = worth
            duration[loan] = weighted / worth / 12

    def powers():
        month = torch.arange(1, months + 1, dtype=torch.float64, device=t.device)
        discounted = torch.outer(-torch.log1p(rate / 12), month).exp_().mul_(payments)
        worth = discounted.sum(1)
        return worth, discounted @ month / worth / 12

    payments, rate = t.rand(loans, months).double(), 0.08 * t.rand(loans).double()
    arrays = payments, rate, t.out(loans, dtype=torch.float64), t.out(loans, dtype=torch.float64)
    body = """
  double v[STEPS], step = 1 / (1 + rate[row] / 12), discount = step, worth = 0, weighted = 0;
  ITEMS(v[i] = payments[row * N + k]);
  EACH(q, 5) { if (lane >> q & 1) discount *= step; step *= step; }
  ITEMS(worth += discount * v[i]; weighted += (k + 1) * discount * v[i]; discount *= step);
  SUM(worth); SUM(weighted);
  if (lane == 0) { value[row] = worth; duration[row] = weighted / (12 * worth); }"""
    parameters = "const double* payments, const double* rate, double* value, double* duration"
    experts = {"exp": powers, "hand": folds.any_rows(parameters, arrays, loans, months, body)}
    return Job(kernel, arrays, (loans,), 6 * payments.numel(), experts, tolerance=1e-11)


@case((70000, 1500), (10, 70))
def auction_bids(t, bidders, items):
    def kernel(benefit, price, choice, increment):  # a round of the auction algorithm for assignment
        bidder = cuda.grid(1)
        if bidder < benefit.shape[0]:
            best = second = float32(-math.inf)
            wanted = -1
            for item in range(benefit.shape[1]):
                gain = benefit[bidder, item] - price[item]
                if gain > best:
                    second, best, wanted = best, gain, item
                elif gain > second:
                    second = gain
            choice[bidder] = wanted
            increment[bidder] = best - second

    def twice():
        gain = benefit - price
        best, wanted = gain.max(1)
        return wanted, best - gain.scatter_(1, wanted[:, None], -math.inf).amax(1)

    benefit, price = t.randn(bidders, items), t.rand(items)
    arrays = benefit, price, t.out(bidders, dtype=torch.int32), t.out(bidders)
    body = """
  float mine = -HUGE_FLOAT, second = -HUGE_FLOAT;
  int at = N;
  ITEMS(float gain = benefit[row * N + k] - price[k];
        second = fmaxf(second, fminf(gain, mine));
        if (gain > mine) { mine = gain; at = k; });
  float best = mine;
  MAX(best);
  int wanted = mine == best ? at : N;
  MIN(wanted);
  if (at != wanted) second = mine;
  MAX(second);
  if (lane == 0) { choice[row] = wanted; increment[row] = best - second; }"""
    warps = folds.any_rows("IN benefit, IN price, int* choice, OUT increment", arrays, bidders, items, body)
    return Job(kernel, arrays, (bidders,), 3 * benefit.numel(), {"max": twice, "hand": warps}, tolerance=0)


def log_partition(logits):
    top = logits[0]
    for z in logits:
        top = max(top, z)
    total = float32(0)
    for z in logits:
        total += math.exp(z - top)
    return top + math.log(total)


@case((56000, 1000), (9, 50))
def distillation_loss(t, images, classes):
    def kernel(teacher, student, loss):  # the Kullback-Leibler divergence between two networks' predictions
        i = cuda.grid(1)
        if i < len(loss):
            teacher_shift, student_shift = log_partition(teacher[i]), log_partition(student[i])
            divergence = float32(0)
            for c in range(teacher.shape[1]):
                log_p, log_q = teacher[i, c] - teacher_shift, student[i, c] - student_shift
                divergence += math.exp(log_p) * (log_p - log_q)
            loss[i] = divergence

    def library():
        return F.kl_div(student.log_softmax(1), teacher.log_softmax(1), reduction="none", log_target=True).sum(1)

    arrays = teacher, student, _ = t.randn(images, classes), t.randn(images, classes), t.out(images)
    body = """
  float a[STEPS], b[STEPS], top_a = -HUGE_FLOAT, top_b = -HUGE_FLOAT, sum_a = 0, sum_b = 0, gap = 0;
  ITEMS(a[i] = teacher[row * N + k]; b[i] = student[row * N + k]);
  ITEMS(top_a = fmaxf(top_a, a[i]); top_b = fmaxf(top_b, b[i]));
  MAX(top_a); MAX(top_b);
  ITEMS(float p = __expf(a[i] - top_a); sum_a += p; gap += p * (a[i] - b[i]); sum_b += __expf(b[i] - top_b));
  SUM(sum_a); SUM(sum_b); SUM(gap);
  if (lane == 0) loss[row] = gap / sum_a + top_b - top_a + logf(sum_b / sum_a);"""
    warps = folds.any_rows("IN teacher, IN student, OUT loss", arrays, images, classes, body)
    return Job(kernel, arrays, (images,), 13 * teacher.numel(), {"kl_div": library, "hand": warps})


@case((25, 2050, 2100), (12, 5, 9))
def clipped_stack(t, exposures, height, width):
    def kernel(frames, kappa, stacked):  # the mean of a telescope's exposures, without the outliers
        x, y = cuda.grid(2)
        n = frames.shape[0]
        if y < frames.shape[1] and x < frames.shape[2]:
            mean = variance = total = float32(0)
            for f in range(n):
                mean += frames[f, y, x]
            mean /= n
            for f in range(n):
                variance += (frames[f, y, x] - mean) ** 2
            limit = kappa * math.sqrt(variance / n)
            kept = 0
            for f in range(n):
                if abs(frames[f, y, x] - mean) <= limit:
                    total += frames[f, y, x]
                    kept += 1
            stacked[y, x] = total / kept

    def masked():
        deviation, mean = torch.std_mean(frames, 0, correction=0)
        kept = (frames - mean).abs_() <= 2.5 * deviation
        return (frames * kept).sum(0) / kept.sum(0)

    frames, stacked = t.randn(exposures, height, width).add_(10), t.out(height, width)
    in_registers = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN frames, OUT stacked) {
  int pixel = blockIdx.x * 128 + threadIdx.x;
  if (pixel >= PIXELS) return;
  float v[N], mean = 0, squares = 0, total = 0, kept = 0;
  EACH(f, N) { v[f] = frames[f * PIXELS + pixel]; mean += v[f]; }
  mean /= N;
  EACH(f, N) squares += (v[f] - mean) * (v[f] - mean);
  float limit = 2.5f * sqrtf(squares / N);
  EACH(f, N) if (fabsf(v[f] - mean) <= limit) { total += v[f]; kept += 1; }
  stacked[pixel] = total / kept;
}""",
        (frames, stacked),
        (-(-stacked.numel() // 128),),
        (128,),
        N=exposures,
        PIXELS=stacked.numel(),
    )
    experts = {"std_mean": masked, "hand": in_registers}
    # Rounding may put a few values on the other side of the limit.
    return Job(kernel, (frames, 2.5, stacked), (width, height), 8 * frames.numel(), experts, tolerance=1e-3)


@case((128 * 18000, 151), (128, 23))
def read_quality(t, reads, length):
    def kernel(letters, mean_score, poor):  # of each read of a sequencer, from the Phred letters of a FASTQ file
        read = cuda.grid(1)
        if read < letters.shape[0]:
            total = low = 0
            for letter in letters[read]:
                score = letter - 33
                total += score
                if score < 20:
                    low += 1
            mean_score[read] = total / letters.shape[1]
            poor[read] = low

    def library():
        return letters.sum(1, dtype=torch.float32) / length - 33, (letters < 53).sum(1, dtype=torch.int32)

    assert reads % 128 == 0 and length < 256
    letters = t.ints(42, reads, length, dtype=torch.uint8).add_(33)
    arrays = letters, t.out(reads), t.out(reads, dtype=torch.int32)
    staged = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const uint4* __restrict__ letters, OUT mean_score, int* poor) {
  __shared__ uint4 stage[8 * N + 1];  // A block loads 128 reads, and a thread takes its own four letters at a time.
  EACH(h, (N + 15) / 16) {
    int e = 128 * h + threadIdx.x;
    if (e < 8 * N) stage[e] = letters[blockIdx.x * 8 * N + e];
  }
  __syncthreads();
  const unsigned* words = (const unsigned*)stage + threadIdx.x * N / 4;
  unsigned shift = threadIdx.x * N % 4 * 8, sums = 0, good = 0;
  EACH(h, (N + 3) / 4) {
    unsigned w = ((unsigned long long)words[h + 1] << 32 | words[h]) >> shift;
    if (h == N / 4) w &= (1u << N % 4 * 8) - 1;
    sums += (w & 0x00ff00ff) + (w >> 8 & 0x00ff00ff);
    good += (w + (128 - 53) * 0x01010101u) >> 7 & 0x01010101;
  }
  int read = blockIdx.x * 128 + threadIdx.x;
  mean_score[read] = float((sums & 0xffff) + (sums >> 16)) / N - 33;
  poor[read] = N - (good * 0x01010101u >> 24);
}""",
        arrays,
        (reads // 128,),
        (128,),
        N=length,
    )
    return Job(kernel, arrays, (reads,), 3 * letters.numel(), {"sum": library, "hand": staged})


@case((1500000, 300000, 20000, 64), (45, 12, 9, 64))
def rating_errors(t, ratings, users, films, factors):
    def kernel(user, film, stars, taste, traits, error):  # of a recommender, at the ratings that are known
        r = cuda.grid(1)
        if r < stars.size:
            u, f = user[r], film[r]
            guess = float32(0)
            for k in range(taste.shape[1]):
                guess += taste[u, k] * traits[f, k]
            error[r] = stars[r] - guess

    assert factors % 32 == 0
    user, film = t.ints(users, ratings, dtype=torch.int32), t.ints(films, ratings, dtype=torch.int32)
    stars, taste, traits = 5 * t.rand(ratings), t.randn(users, factors), t.randn(films, factors)
    arrays = user, film, stars, taste, traits, t.out(ratings)
    lanes = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const int* user, const int* film, IN stars, IN taste, IN traits, OUT error) {
  int r = blockIdx.x * 16 + threadIdx.x / 8, lane = threadIdx.x % 8;  // Eight lanes share a rating.
  float s = 0, a[4], b[4];
  if (r < RATINGS) EACH(h, K / 32) {
    get4(a, taste + user[r] * K + 32 * h + 4 * lane);
    get4(b, traits + film[r] * K + 32 * h + 4 * lane);
    EACH(q, 4) s += a[q] * b[q];
  }
  EACH(h, 3) s += __shfl_xor_sync(~0u, s, 1 << h);
  if (lane == 0 && r < RATINGS) error[r] = stars[r] - s;
}""",
        arrays,
        (-(-ratings // 16),),
        (128,),
        RATINGS=ratings,
        K=factors,
    )
    experts = {"vecdot": lambda: stars - torch.linalg.vecdot(taste[user], traits[film]), "hand": lanes}
    return Job(kernel, arrays, (ratings,), 2 * ratings * factors, experts)
