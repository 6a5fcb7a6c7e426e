class Filters:
    def gain():
        return 2


filters = Filters()


# kernel : void (float* x)
def kernel(x):
    x[idx] = filters.gain()


# Expected:
# fail_method_without_self.py:2:9: error: this method has no parameter for its object [MissingSelf]
#  2 |     def gain():
#    |         ^^^^
#    = help: add `self`, or mark it `@staticmethod`
