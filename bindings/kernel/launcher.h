#pragma once

// The first of a launch's two calls, and the object that it returns.

#include "bindings/kernel/launch.h"

namespace cudapy::bindings {

/// `kernel(nx, ny=1, nz=1, *, block=None, stream=None, shared_bytes=0)`
Ref launcher_for_threads(PyObject* kernel, const CallArguments& call);
/// `kernel[blocks, threads, stream, shared_bytes]`
Ref launcher_for_blocks(PyObject* kernel, PyObject* subscript);
/// `kernel.forall(ntasks, tpb=0, stream=0, sharedmem=0)`
Ref launcher_for_tasks(PyObject* kernel, PyObject* args, PyObject* keywords);

/// Of an int, or a tuple or list of up to three. `what` names them in an error.
launch::Extents extents_of(PyObject* object, std::string_view what);
launch::Extents block_of(PyObject* object);

/// What a launcher holds, borrowed. `stream` may be null.
struct PlannedLaunch {
  PyObject* kernel;
  LaunchShape shape;
  PyObject* stream;
};
PlannedLaunch planned_by(PyObject* launcher);

void add_launcher_type(PyObject* module);

}  // namespace cudapy::bindings
