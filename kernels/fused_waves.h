// The update of the exit waves in three kernels, with the FFT passes inside them. It is
//     psi = P O + relaxation (Pi(w) - w), where w = P O - reflection (psi - P O).
// That needs the old psi only to form w, so all three work in psi's own memory, where each thread writes just the
// places that it has read. An inverse FFT is the conjugate of the forward FFT of the conjugate. All three run over a
// frame's groups of GROUP_VALUES pixels, and over the used slots.

FUNCTION void load_line(float2* values, Line line, GLOBAL const float2* from) {
    EACH_VALUE(k) values[k] = from[k * line.pixel_step];
}

FUNCTION void store_line(const float2* values, Line line, GLOBAL float2* to) {
    EACH_VALUE(k) to[k * line.pixel_step] = values[k];
}

FUNCTION size_t row_in_object(Batch b, FrameWindow window, Line line) {
    return (size_t)(window.row + line.row) * b.object_columns + window.column + line.column;
}

// Forms w, and transforms its rows.
KERNEL void reflect_rows(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* probes,
                         GLOBAL const float2* object, GLOBAL float2* psi, GLOBAL const float2* twiddles,
                         float reflection) {
    SHARED float2 shared[GROUP_VALUES];
    const Line line = row_line(b);
    const int slot = GROUP_Y, pixel = line.row * b.columns + line.column;
    GLOBAL const float2* sample = object + row_in_object(b, windows[b.first + slot], line);
    for (int m = 0; m < b.modes; ++m) {
        GLOBAL const float2* light = probes + probe_index(b, slot, m, pixel);
        GLOBAL float2* wave = psi + wave_index(b, slot, m, pixel);
        float2 values[THREAD_VALUES];
        EACH_VALUE(k) values[k] = times(light[k * line.pixel_step], sample[k * line.pixel_step]);
        if (reflection != 0.0f) {
            EACH_VALUE(k) values[k] = minus(values[k], reflected(wave + k * line.pixel_step, values[k], reflection));
        }
        transform_line(values, line, shared, twiddles);
        store_line(values, line, wave);
    }
}

// Transforms the columns, takes the conjugate of Pi(w) - w, and transforms them again. The last mode stays in registers
// meanwhile. The counts of a frame are [strip][row][column], and residuals are as in project_modulus.
KERNEL void project_columns(Batch b, GLOBAL const float* counts, int count_bytes, GLOBAL float2* psi,
                            GLOBAL const float2* twiddles, GLOBAL float* residuals, float poisson_floor) {
    SHARED float2 shared[GROUP_VALUES];
    const Line line = column_line(b);
    const int slot = GROUP_Y, pixel = line.row * b.columns + line.column, last = b.modes - 1;
    float2 values[THREAD_VALUES];
    float powers[THREAD_VALUES];
    EACH_VALUE(k) powers[k] = 0.0f;
    for (int m = 0; m <= last; ++m) {
        load_line(values, line, psi + wave_index(b, slot, m, pixel));
        transform_line(values, line, shared, twiddles);
        EACH_VALUE(k) powers[k] += abs2(values[k]);
        if (m < last) store_line(values, line, psi + wave_index(b, slot, m, pixel));
    }

    const float per_pixel = 1.0f / (float)b.pixels;
    const int first_count = slot * b.pixels + GROUP_X * GROUP_VALUES + LOCAL_X;
    float factors[THREAD_VALUES];
    float error = 0.0f;
    EACH_VALUE(k) factors[k] = stored_count(counts, count_bytes, first_count + k * GROUP_SIZE);
    EACH_VALUE(k) {
        const float measured = amplitude_of(factors[k], count_bytes);
        factors[k] = (projection_factor(powers[k] * per_pixel, measured, poisson_floor, &error) - 1.0f) * per_pixel;
    }

    for (int m = last; m >= 0; --m) {
        if (m < last) load_line(values, line, psi + wave_index(b, slot, m, pixel));
        EACH_VALUE(k) values[k] = scaled(conjugate(values[k]), factors[k]);
        transform_line(values, line, shared, twiddles);
        store_line(values, line, psi + wave_index(b, slot, m, pixel));
    }
    const float total = reduce_group((SHARED_POINTER float*)shared, error, 0);
    if (LOCAL_X == 0) residuals[slot * GROUPS_X + GROUP_X] += total;
}

// Transforms the rows back, and forms the new psi.
KERNEL void finish_rows(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* probes,
                        GLOBAL const float2* object, GLOBAL float2* psi, GLOBAL const float2* twiddles,
                        float relaxation) {
    SHARED float2 shared[GROUP_VALUES];
    const Line line = row_line(b);
    const int slot = GROUP_Y, pixel = line.row * b.columns + line.column;
    GLOBAL const float2* sample = object + row_in_object(b, windows[b.first + slot], line);
    for (int m = 0; m < b.modes; ++m) {
        GLOBAL const float2* light = probes + probe_index(b, slot, m, pixel);
        GLOBAL float2* wave = psi + wave_index(b, slot, m, pixel);
        float2 values[THREAD_VALUES];
        load_line(values, line, wave);
        transform_line(values, line, shared, twiddles);
        EACH_VALUE(k) {
            const float2 model = times(light[k * line.pixel_step], sample[k * line.pixel_step]);
            values[k] = plus(model, scaled(conjugate(values[k]), relaxation));
        }
        store_line(values, line, wave);
    }
}
