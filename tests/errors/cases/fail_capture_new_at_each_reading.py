import types

import cudapy as cp


class Plugins:
    def __getattr__(self, name):
        if name != "current":
            raise AttributeError(name)
        return types.ModuleType(name)


plugins = Plugins()


def kernel(x):
    plugin = plugins.current


def run():
    cp.compile(kernel)(1)([0])


# Expected:
# fail_capture_new_at_each_reading.py:16:5: error: a value that `kernel` captures is another object each time that it is read [UnstableCapture]
#  16 | def kernel(x):
#     |     ^^^^^^
#     = help: read it once, into a variable, and use that in the kernel
