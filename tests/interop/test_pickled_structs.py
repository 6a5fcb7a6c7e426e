"""A pickle's structs keep their own methods."""

import pickle
import threading
from pathlib import Path

import pytest

import cudapy as cp

STRUCTS = """
    import pickle

    def weight():
        return {weight}

    @cp.struct
    class Mass:
        kg: cp.float64

        @property
        def force(self):
            return self.kg * weight()

    @cp.struct
    class Body:
        mass: Mass

        def load(self):
            return self.mass.force + {weight}
"""

SAVE = """
    table = np.array([((2,),)], Body.dtype)

    @cp.kernel
    def typed(bodies: Body[:], out):
        out[0] = bodies[0].load()

    @cp.kernel
    def captures(out):
        out[0] = table[0].load() + Mass(1).force

    with open(sys.argv[1], "wb") as file:
        pickle.dump([pickle.dumps(each) for each in (typed, captures, cp.CudaArray(table))], file)
"""

LOAD = """
    import pickle

    @cp.kernel
    def untyped(bodies, out):
        out[0] = bodies[0].load()

    def result(kernel, *arguments):
        kernel(1)(*arguments, out := np.zeros(1))
        return out[0]

    with open(sys.argv[1], "rb") as file:
        typed, captures, bodies = map(pickle.loads, pickle.load(file))
    plain = np.array([((2,),)], [("mass", [("kg", "f8")])])
    print(result(typed, bodies), result(typed, plain), result(captures), result(untyped, bodies))
    Loaded = bodies.elemType()
    print(Loaded(bodies['mass'].elemType()(2.0)).load(), pickle.loads(pickle.dumps(bodies)).elemType() is Loaded)
    if "Body" in globals():
        print(result(untyped, plain), Loaded is Body)
"""


@pytest.mark.parametrize(
    "own, last",
    [("", ""), (STRUCTS.format(weight=7), "21.0 False\n"), (STRUCTS.format(weight=10), "30.0 True\n")],
    ids=["none", "other", "same"],
)
def test_methods_are_the_pickles_whatever_struct_has_that_name_here(script, tmp_path, own, last):
    script(STRUCTS.format(weight=10), SAVE).run(tmp_path / "saved")
    assert script(own, LOAD).run(tmp_path / "saved")[0] == "30.0 30.0 40.0 30.0\n30.0 True\n" + last


def test_a_method_for_the_host_alone_is_left_out_and_says_so(script, tmp_path):
    lock = threading.Lock()

    @cp.struct
    class Cell:
        heat: cp.float32

        def twice(self):
            return 2 * self.heat

        def log(self):
            with lock:
                print(self.heat)

    cells = cp.CudaArray([Cell(2)])
    assert pickle.loads(pickle.dumps(cells)).elemType() is Cell
    (tmp_path / "saved").write_bytes(pickle.dumps(cells))
    body = """
        import pickle

        @cp.kernel
        def log(cells):
            cells[0].log()

        with open(sys.argv[1], "rb") as file:
            cells = pickle.load(file)
        cell = cells.elemType()(2.0)
        print(cell.twice())
        for use in (lambda: cell.log(), lambda: log(1)(cells)):
            try:
                use()
            except cp.CudaPyError as error:
                print("`Cell.log` was left out" in str(error))
    """
    assert script(body).run(tmp_path / "saved")[0] == "4.0\nTrue\nTrue\n"


def test_a_kernel_of_version_1_keeps_its_methods_too(script):
    body = """
        import pickle

        @cp.struct
        class Point:
            u: cp.float32
            v: cp.float32 = 4

            def length(self):
                return -1

        with open(sys.argv[1], "rb") as file:
            pickle.load(file)["objects"](1)(out := np.zeros(4, np.float32))
        print(out[2])
    """
    assert script(body).run(Path(__file__).parent / "kernels_version_1.pickle")[0] == "5.0\n"
