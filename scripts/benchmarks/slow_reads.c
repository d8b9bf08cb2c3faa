// Preloaded into a program, this makes its pread calls as slow as a file system of SLOW_READS_MB_PER_S.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t pread(int file, void* to, size_t bytes, off_t offset) {
    const long delay_ns = (long)(1e3 * (double)bytes / atof(getenv("SLOW_READS_MB_PER_S")));
    nanosleep(&(struct timespec){delay_ns / 1000000000, delay_ns % 1000000000}, NULL);
    return syscall(SYS_pread64, file, to, bytes, offset);
}

ssize_t pread64(int file, void* to, size_t bytes, off64_t offset) { return pread(file, to, bytes, offset); }
