// The kernels that change the object and the probe.

// Over values.
KERNEL void clear_values(GLOBAL float* values, int count) {
    if (THREAD_X < count) values[THREAD_X] = 0.0f;
}

// Over values.
KERNEL void copy_scaled(GLOBAL const float2* from, GLOBAL float2* to, int count, float factor) {
    if (THREAD_X < count) to[THREAD_X] = scaled(from[THREAD_X], factor);
}

// Over values.
KERNEL void extrapolate_values(GLOBAL float2* now, GLOBAL float2* before, int count, float momentum) {
    const int i = THREAD_X;
    if (i >= count) return;
    const float2 value = now[i];
    now[i] = plus(value, scaled(minus(value, before[i]), momentum));
    before[i] = value;
}

// Each group finds the largest of its share of the values.
KERNEL void find_peaks(GLOBAL const float* values, int count, GLOBAL float* peaks) {
    SHARED float room[GROUP_SIZE];
    float peak = 0.0f;
    for (int i = THREAD_X; i < count; i += GROUPS_X * GROUP_SIZE) peak = fmax(peak, values[i]);
    store_totals(room, &peak, 1, 1, peaks + GROUP_X, 0);
}

// Over the object's pixels. The sums make way for the terms of U: conj(O) times its change.
KERNEL void divide_object(GLOBAL float2* sums, GLOBAL const float* illumination, GLOBAL const float* peak,
                          GLOBAL float2* object, int count, float inertia_share, float slices, float least,
                          float most) {
    const int i = THREAD_X;
    if (i >= count) return;
    const float2 before = object[i];
    float2 value = plus(before, scaled(sums[i], 1.0f / (slices * (illumination[i] + inertia_share * peak[0]))));
    const float amplitude = sqrt(abs2(value));
    if (amplitude > most)
        value = scaled(value, most / amplitude);
    else if (amplitude < least)
        value = amplitude > 0.0f ? scaled(value, least / amplitude) : COMPLEX(least, 0.0f);
    object[i] = value;
    sums[i] = scaled(conj_times(value, minus(value, before)), slices);
}

// Over pixels: H -= P U, where U is the given plane of the windows' sums.
KERNEL void discount_probe_sums(Batch b, GLOBAL const float2* probe, GLOBAL const float2* window_sums, int plane,
                                GLOBAL float2* sums) {
    const int pixel = THREAD_X;
    if (pixel >= b.pixels) return;
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, 0, m, pixel);
        sums[i] = minus(sums[i], times(probe[i], window_sums[plane * b.pixels + pixel]));
    }
}

// Over pixels.
KERNEL void correct_probe(Batch b, GLOBAL const float2* sums, GLOBAL const float2* window_sums, GLOBAL float2* probe,
                          float support_per_row, float support_per_column) {
    const int pixel = THREAD_X;
    if (pixel >= b.pixels) return;
    const int row = pixel / b.columns, column = pixel % b.columns, reach = b.subpixel;
    const float y = (float)(row - b.rows / 2) * support_per_row,
                x = (float)(column - b.columns / 2) * support_per_column;
    float weight = 0.0f;
    for (int r = max(row - reach, 0); r <= min(row + reach, b.rows - 1); ++r)
        for (int c = max(column - reach, 0); c <= min(column + reach, b.columns - 1); ++c)
            weight = fmax(weight, window_sums[b.pixels + r * b.columns + c].x);
    const float step = weight > 0.0f ? 1.0f / weight : 0.0f;
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, 0, m, pixel);
        probe[i] = y * y + x * x > 1.0001f ? COMPLEX(0.0f, 0.0f) : plus(probe[i], scaled(sums[i], step));
    }
}
