// The FFT of a frame's rows or columns, for lengths that are powers of two from LEAST_FUSED_SIDE to MOST_FUSED_SIDE. A
// group transforms several lines at once. Each thread holds THREAD_VALUES values of one line in registers, evenly
// spaced, and ends with the same places of the spectrum. The passes are Stockham's, of radix 16 after the first.

#define EACH_VALUE(k) UNROLL for (int k = 0; k < THREAD_VALUES; ++k)

// A thread's part in a line. Its value k is the line's number thread + k threads.
typedef struct {  // NOLINT(modernize-use-using): this is C too
    int threads;
    int thread;
    int row;  // of value 0, within the frame
    int column;
    int pixel;
    int pixel_step;    // from one value to the next
    int shared_first;  // where the line starts in the group's shared values
    int shared_step;
} Line;

// Of value k of `line`, within a plane.
#define PIXEL(k) (line.pixel + (k)*line.pixel_step)

// Neighbouring threads hold neighbouring pixels of a row.
FUNCTION Line row_line(int columns) {
    const int threads = columns / THREAD_VALUES, thread = LOCAL_X % threads, within = LOCAL_X / threads;
    const Line line = {
        threads,          thread, THREAD_X / threads, thread, THREAD_X / threads * columns + thread, threads,
        within * columns, 1};
    return line;
}

// Neighbouring threads hold neighbouring columns, of which the group has a strip.
FUNCTION Line column_line(int rows, int columns) {
    const int threads = rows / THREAD_VALUES, strip = GROUP_SIZE / threads;
    const int thread = LOCAL_X / strip, within = LOCAL_X % strip, column = GROUP_X * strip + within;
    const Line line = {threads, thread, thread, column, thread * columns + column, threads * columns, within, strip};
    return line;
}

// Each run of 16 places is permuted, which spreads strided accesses over the banks and needs no padding.
FUNCTION int shared_index(Line line, int place) {
    const int index = line.shared_first + place * line.shared_step;
    return index ^ ((index >> 4) & 15);
}

// a exp(-2 pi i sixteenths / 16), for less than half a turn.
FUNCTION float2 turned(float2 a, int sixteenths) {
    const float2 b = sixteenths >= 4 ? COMPLEX(a.y, -a.x) : a;
    if (sixteenths % 4 == 1) return times(b, COMPLEX(0.92387953f, -0.38268343f));
    if (sixteenths % 4 == 2) return scaled(COMPLEX(b.x + b.y, b.y - b.x), 0.70710678f);
    if (sixteenths % 4 == 3) return times(b, COMPLEX(0.38268343f, -0.92387953f));
    return b;
}

// Joins the spectra of `span` values each, which lie one after another, in pairs.
FUNCTION void join_spectra(float2* values, int span) {
    float2 joined[THREAD_VALUES];
    UNROLL for (int j = 0; j < THREAD_VALUES / 2; ++j) {
        const int bin = j % span;
        const float2 odd = turned(values[j + THREAD_VALUES / 2], bin * (THREAD_VALUES / 2 / span));
        joined[2 * j - bin] = plus(values[j], odd);
        joined[2 * j - bin + span] = minus(values[j], odd);
    }
    EACH_VALUE(k) values[k] = joined[k];
}

// Leaves, one after another, the spectra of the interleaved sequences of `radix` values each.
FUNCTION void transform_registers(float2* values, int radix) {
    join_spectra(values, 1);
    if (radix > 2) join_spectra(values, 2);
    if (radix > 4) join_spectra(values, 4);
    if (radix > 8) join_spectra(values, 8);
}

// Forward and unscaled. All the group's threads call it, and `shared` is free again on return.
FUNCTION void transform_line(float2* values, Line line, SHARED_POINTER float2* shared, GLOBAL const float2* twiddles) {
    FORGET(line.thread);
    int radix = line.threads > THREAD_VALUES ? line.threads / THREAD_VALUES : line.threads;
    transform_registers(values, radix);
    int span = 1;  // the length of the spectra that the last pass joined
    do {
        const int bin = line.thread & (span - 1), first = (line.thread - bin) * radix + bin;
        EACH_VALUE(k) {
            const int output = k & (radix - 1);
            shared[shared_index(line, first + (k - output) * line.threads + output * span)] = values[k];
        }
        span *= radix;
        radix = THREAD_VALUES;
        BARRIER();
        EACH_VALUE(k) {
            values[k] = shared[shared_index(line, line.thread + k * line.threads)];
            if (k > 0) values[k] = times(values[k], twiddles[(THREAD_VALUES + k) * span + (line.thread & (span - 1))]);
        }
        BARRIER();
        transform_registers(values, THREAD_VALUES);
    } while (span < line.threads);
}
