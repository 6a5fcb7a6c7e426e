// The least that a launch can cost: a C loop over cuLaunchKernel.

using LaunchKernel = int (*)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                             unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** parameters,
                             void** extra);

// `shape` is the grid and then the block. Returns the driver's error code.
extern "C" int launch_loop(LaunchKernel launch, void* function, const unsigned* shape, void** parameters, int count) {
  for (int i = 0; i < count; ++i) {
    int error =
        launch(function, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5], 0, nullptr, parameters, nullptr);
    if (error != 0) return error;
  }
  return 0;
}
