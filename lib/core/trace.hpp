#pragma once

namespace ptycho {

/// Names a stretch of this thread's work, for as long as it lives, in Nsight Systems and rocprof.
class TraceRange {
public:
    explicit TraceRange(const char* name) {
        if (push != nullptr) push(name);
    }
    TraceRange(const TraceRange&) = delete;
    TraceRange& operator=(const TraceRange&) = delete;
    ~TraceRange() {
        if (pop != nullptr) pop();
    }

    /// A device sets both when it is opened, before any range exists.
    static inline int (*push)(const char*) = nullptr;
    static inline int (*pop)() = nullptr;
};

}  // namespace ptycho
