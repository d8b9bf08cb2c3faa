// What the kernels and the host code that launches them agree on.
#ifndef PTYCHO_CONTRACT_H
#define PTYCHO_CONTRACT_H

// Every launch is a grid of groups of GROUP_WAVEFRONTS wavefronts, which have 32 or 64 threads each.
enum { GROUP_WAVEFRONTS = 4, LEAST_GROUP_SIZE = 32 * GROUP_WAVEFRONTS, MOST_GROUP_SIZE = 64 * GROUP_WAVEFRONTS };

// A tile of the object has a thread per pixel, and so takes one or two groups.
enum { TILE_SIZE = MOST_GROUP_SIZE, TILE_COLUMNS = 32, TILE_ROWS = TILE_SIZE / TILE_COLUMNS };

// A frame's shift is fitted by FIT_GROUPS groups, each of which leaves the FIT_TERMS sums of a ptycho::ShiftFit.
enum { FIT_GROUPS = 8, FIT_TERMS = 5 };

// The fused kernels take frames whose sides are powers of two in this range. Each thread holds THREAD_VALUES pixels.
enum { LEAST_FUSED_SIDE = 64, MOST_FUSED_SIDE = 512, THREAD_VALUES = 16 };

// The counts of one and of two bytes that mark a pixel as not measured.
enum { INVALID_BYTE = 0xFF, INVALID_SHORT = 0xFFFF };

// Passed by value to the kernels that work on a batch. Slot s of the batch holds frame first + s of the subset.
typedef struct {  // NOLINT(modernize-use-using): this is C too
    int rows;
    int columns;
    int pixels;
    int modes;
    int object_rows;
    int object_columns;
    int first;
    int count;
    int subpixel;  // if so, the probes are [slot][mode][pixel]; otherwise all slots share one [mode][pixel]
} Batch;

// Laid out as ptycho::Window.
typedef struct {  // NOLINT(modernize-use-using)
    int row;
    int column;
    float shift_row;
    float shift_column;
} FrameWindow;

// A tile of the object. The slots whose windows touch it are listed in slots[begin] to slots[end - 1].
typedef struct {  // NOLINT(modernize-use-using)
    int row;
    int column;
    int begin;
    int end;
} ObjectTile;

// A region that the object shares with a neighbour. Its pixels are those from `first` on in the border's sums.
typedef struct {  // NOLINT(modernize-use-using)
    int row;
    int column;
    int columns;
    int pixels;
    int object_columns;
    int first;
} BorderRegion;

// The floats that a pixel has in the border's sums: the object's sum and the illumination.
enum { BORDER_TERMS = 3 };

#define PTYCHO_KERNELS(X) \
    X(clear_values)       \
    X(copy_scaled)        \
    X(extrapolate_values) \
    X(ramp_probe)         \
    X(reflect_waves)      \
    X(project_modulus)    \
    X(finish_waves)       \
    X(reflect_rows)       \
    X(project_columns)    \
    X(finish_rows)        \
    X(fit_shifts)         \
    X(sum_residual)       \
    X(gather_object)      \
    X(pack_border)        \
    X(add_border)         \
    X(peak_illumination)  \
    X(divide_object)      \
    X(probe_gradient)     \
    X(gather_probe)       \
    X(merge_probe_slices) \
    X(correct_probe)

#endif
