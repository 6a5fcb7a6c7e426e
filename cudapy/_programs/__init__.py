"""Array programs: operators, `fuse`, the primitives and linear algebra. The folders here load at first use."""
