"""The names of `cuda` that work only inside a kernel."""

from typing import Any as _Any

from .names import kernel_only as _only
from .names import per_axis as _per_axis

threadIdx = _per_axis("cuda.threadIdx", "This thread's index in its block.")
blockIdx = _per_axis("cuda.blockIdx", "The index of this thread's block.")
blockDim = _per_axis("cuda.blockDim", "The numbers of threads in a block.")
gridDim = _per_axis("cuda.gridDim", "The numbers of blocks in the launch.")
warpsize = _only("cuda.warpsize", "The number of threads in a warp.")
laneid = _only("cuda.laneid", "This thread's index in its warp.")
grid = _only("cuda.grid", "grid(ndim): this thread's index in the whole launch; a tuple if ndim is 2 or 3.")
gridsize = _only("cuda.gridsize", "gridsize(ndim): the number of threads; a tuple if ndim is 2 or 3.")

shared = _only(
    "cuda.shared",
    "Memory that the threads of a block share.",
    {"array": "array(shape, dtype): an array for each block. With shape 0, its size is given at launch."},
)
local = _only("cuda.local", "Memory of one thread.", {"array": "array(shape, dtype): an array for each thread."})
const = _only("cuda.const", "Constant memory.", {"array_like": "array_like(array): a copy of a captured array."})

atomic = _only(
    "cuda.atomic",
    "Updates that no other thread can interleave with. Each returns the old value.",
    {
        "add": "add(array, index, value): adds value, and returns the old element.",
        "sub": "sub(array, index, value): subtracts value, and returns the old element.",
        "and_": "and_(array, index, value): as `&=`, and returns the old element.",
        "or_": "or_(array, index, value): as `|=`, and returns the old element.",
        "xor": "xor(array, index, value): as `^=`, and returns the old element.",
        "min": "min(array, index, value): keeps the lesser of the element and value, and returns the old element.",
        "max": "max(array, index, value): keeps the greater of the element and value, and returns the old element.",
        "nanmin": "nanmin(array, index, value): as min, but ignores NaN.",
        "nanmax": "nanmax(array, index, value): as max, but ignores NaN.",
        "inc": "inc(array, index, limit): adds 1, or stores 0 if the element has reached limit.",
        "dec": "dec(array, index, limit): subtracts 1, or stores limit if the element is 0 or above limit.",
        "exch": "exch(array, index, value): stores value.",
        "cas": "cas(array, index, old, value): stores value if the element equals old.",
        "compare_and_swap": "compare_and_swap(array, old, value): cas on the first element.",
    },
)

syncthreads = _only("cuda.syncthreads", "syncthreads(): waits for the other threads of the block.")
syncthreads_count = _only("cuda.syncthreads_count", "syncthreads_count(test): waits, and counts true tests.")
syncthreads_and = _only("cuda.syncthreads_and", "syncthreads_and(test): waits; 1 if all tests are true.")
syncthreads_or = _only("cuda.syncthreads_or", "syncthreads_or(test): waits; 1 if any test is true.")
syncwarp = _only("cuda.syncwarp", "syncwarp(mask=0xFFFFFFFF): waits for those lanes of the warp.")
threadfence = _only("cuda.threadfence", "threadfence(): orders this thread's stores for the whole device.")
threadfence_block = _only("cuda.threadfence_block", "threadfence_block(): orders stores for the block.")
threadfence_system = _only("cuda.threadfence_system", "threadfence_system(): orders stores for the host too.")

shfl_sync = _only("cuda.shfl_sync", "shfl_sync(mask, value, lane): the value of that lane.")
shfl_up_sync = _only("cuda.shfl_up_sync", "shfl_up_sync(mask, value, delta): the value of a lower lane.")
shfl_down_sync = _only("cuda.shfl_down_sync", "shfl_down_sync(mask, value, delta): the value of a higher lane.")
shfl_xor_sync = _only("cuda.shfl_xor_sync", "shfl_xor_sync(mask, value, bits): the value of lane laneid ^ bits.")
ballot_sync = _only("cuda.ballot_sync", "ballot_sync(mask, test): a bit for each lane whose test is true.")
any_sync = _only("cuda.any_sync", "any_sync(mask, test): whether any lane's test is true.")
all_sync = _only("cuda.all_sync", "all_sync(mask, test): whether every lane's test is true.")
eq_sync = _only("cuda.eq_sync", "eq_sync(mask, test): whether all lanes' tests agree.")
match_any_sync = _only("cuda.match_any_sync", "match_any_sync(mask, value): the lanes that have this value.")
match_all_sync = _only("cuda.match_all_sync", "match_all_sync(mask, value): (mask, True) if all lanes agree.")
activemask = _only("cuda.activemask", "activemask(): a bit for each lane that is running with this one.")
lanemask_lt = _only("cuda.lanemask_lt", "lanemask_lt(): a bit for each lane below this one.")

popc = _only("cuda.popc", "popc(x): the number of set bits.")
clz = _only("cuda.clz", "clz(x): the number of leading zero bits.")
ffs = _only("cuda.ffs", "ffs(x): the place of the lowest set bit, from 1; 0 if there is none.")
brev = _only("cuda.brev", "brev(x): the bits in reverse order.")
fma = _only("cuda.fma", "fma(a, b, c): a * b + c, rounded once.")
cbrt = _only("cuda.cbrt", "cbrt(x): the cube root.")
selp = _only("cuda.selp", "selp(test, a, b): a if test else b, with both evaluated.")
nanosleep = _only("cuda.nanosleep", "nanosleep(nanoseconds): pauses this thread for about that long.")


def literal_unroll(items: _Any) -> _Any:
    """The tuple itself: any loop over a tuple may meet items of different types."""
    return items


def _vector_types() -> dict[str, _Any]:
    """`float32x3` and its kin, and their names from C, such as `float3`."""
    integers = {"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"}
    parts = integers | {f"u{alias}": f"u{name}" for alias, name in integers.items()}
    found: dict[str, _Any] = {}
    for alias, part in (parts | {"float": "float32", "double": "float64"}).items():
        for count in range(1, 5):
            name = f"{part}x{count}"
            made = _only(f"cuda.{name}", f"A record of {count} {part}, in the first of the fields x, y, z and w.")
            found[f"{alias}{count}"] = found.setdefault(name, made)
    return found


globals().update(_vector_types())
