// Compiled for the device alone. Kernels that are linked in the usual way make the runtime abort at its first call on
// a node whose cards have another architecture; a code object is loaded only when a device is opened.
#include <hip/hip_runtime.h>

// clang-format off
#include "contract.h"
#include "all.h"
// clang-format on
