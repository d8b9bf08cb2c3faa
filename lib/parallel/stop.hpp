#pragma once

#include <string>

/// Requests that the job stop with a checkpoint: by SIGUSR1, SIGTERM or SIGINT, or as SLURM's end time nears.
namespace ptycho::stop {

/// Blocks those signals, and starts a thread that waits for them. To be called before there is any other thread.
/// Handlers would not do, as OpenCL drivers replace them.
void watch_signals();

/// From now on the signals are requests, and so is coming within `margin_s` of SLURM_JOB_END_TIME. Until then they
/// end the process as usual, except that SIGUSR1 waits. A second SIGINT always ends it.
void listen(double margin_s);

/// Passes on another rank's request.
void request();

/// Any thread may ask. Once true, it stays so.
bool requested();
/// Completes "stopped by ...".
std::string cause();
/// Throws Stopped if this rank knows of a request.
void obey();

}  // namespace ptycho::stop
