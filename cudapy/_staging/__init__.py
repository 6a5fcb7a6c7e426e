"""What the native half asks for when it copies the host arguments of a launch."""
