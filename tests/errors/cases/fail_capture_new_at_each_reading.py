import cudapy as cp


class Settings:
    readings = 0

    @property
    def label(self):
        self.readings += 1
        return str(self.readings)


settings = Settings()


def kernel(x):
    x[0] = settings.label == "a"


def run():
    cp.compile(kernel)(1)([0])


# Expected:
# fail_capture_new_at_each_reading.py:17:21: error: `label` is a property, which would have to run at each launch [HostValue]
#  17 |     x[0] = settings.label == "a"
#     |                     ^^^^^
#     = help: read it on the host and pass the value as an argument, or make it a method
