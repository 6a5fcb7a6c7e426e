"""What the suites share: workers, device memory, timing and tables."""
