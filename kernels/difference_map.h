// The solver's kernels, for CUDA, HIP and OpenCL. They follow contract.h and dialect.h; lib/model/stages.hpp has the
// equations. Waves are [slot][mode][pixel], and the FFTs between the kernels do not scale. No kernel uses atomics:
// each sum is gathered by one thread in a fixed order, so a run repeats bit for bit.

FUNCTION size_t wave_index(Batch b, int slot, int mode, int pixel) {
    return (size_t)(slot * b.modes + mode) * b.pixels + pixel;
}

FUNCTION size_t probe_index(Batch b, int slot, int mode, int pixel) {
    return wave_index(b, b.subpixel ? slot : 0, mode, pixel);
}

FUNCTION size_t object_index(Batch b, FrameWindow window, int pixel) {
    return (size_t)(window.row + pixel / b.columns) * b.object_columns + window.column + pixel % b.columns;
}

FUNCTION float bin_frequency(int k, int n) { return (float)(2 * k < n ? k : k - n) / (float)n; }

// The factor on a spectrum's pixel that shifts its image by the window's remainder.
FUNCTION float2 shift_factor(Batch b, FrameWindow window, int pixel) {
    const float half_turns = -2.0f * (window.shift_row * bin_frequency(pixel / b.columns, b.rows) +
                                      window.shift_column * bin_frequency(pixel % b.columns, b.columns));
    return COMPLEX(COSPI(half_turns), SINPI(half_turns));
}

// reflection (psi - P O). With no reflection psi is not read, so it need not be on the device.
FUNCTION float2 reflected(GLOBAL const float2* psi, float2 model, float reflection) {
    return reflection != 0.0f ? scaled(minus(*psi, model), reflection) : COMPLEX(0.0f, 0.0f);
}

// A count of 1 or 2 bytes, or else an amplitude. Negative if the pixel was not measured.
FUNCTION float stored_count(GLOBAL const float* counts, int count_bytes, int index) {
    if (count_bytes == 4) return counts[index];
    const int count =
        count_bytes == 1 ? ((GLOBAL const unsigned char*)counts)[index] : ((GLOBAL const unsigned short*)counts)[index];
    return count == (count_bytes == 1 ? INVALID_BYTE : INVALID_SHORT) ? -1.0f : (float)count;
}

FUNCTION float amplitude_of(float stored, int count_bytes) {
    return count_bytes == 4 || stored <= 0.0f ? stored : sqrt(stored);
}

// What Pi scales a pixel of the spectrum by. Adds the pixel's squared amplitude error to `error`.
FUNCTION float projection_factor(float power, float measured, float poisson_floor, float* error) {
    const float intensity = power + 1e-20f;  // far below one photon; a dark pixel stays finite
    const float modelled = sqrt(intensity);
    const float wanted = measured < 0.0f ? modelled : measured;
    const float factor = wanted / modelled;
    *error += (modelled - wanted) * (modelled - wanted);
    if (poisson_floor <= 0.0f) return factor;
    return 1.0f + fmin((wanted - modelled) * (wanted + modelled) / (2.0f * (intensity + poisson_floor)), factor);
}

FUNCTION size_t border_index(BorderRegion o, int pixel) {
    return (size_t)(o.row + pixel / o.columns) * o.object_columns + o.column + pixel % o.columns;
}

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

// Over pixels and all slots: the spectra of the shifted probes. Unused slots get zeros, as the FFT covers them too.
KERNEL void ramp_probe(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* spectrum,
                       GLOBAL float2* probes) {
    const int pixel = THREAD_X, slot = GROUP_Y;
    if (pixel >= b.pixels) return;
    float2 factor = COMPLEX(0.0f, 0.0f);
    if (slot < b.count) factor = shift_factor(b, windows[b.first + slot], pixel);
    for (int m = 0; m < b.modes; ++m)
        probes[wave_index(b, slot, m, pixel)] = times(spectrum[wave_index(b, 0, m, pixel)], factor);
}

// Over pixels and all slots: wave = P O - reflection (psi - P O).
KERNEL void reflect_waves(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* probes,
                          GLOBAL const float2* object, GLOBAL const float2* psi, GLOBAL float2* waves,
                          float reflection) {
    const int pixel = THREAD_X, slot = GROUP_Y;
    if (pixel >= b.pixels) return;
    if (slot >= b.count) {
        for (int m = 0; m < b.modes; ++m) waves[wave_index(b, slot, m, pixel)] = COMPLEX(0.0f, 0.0f);
        return;
    }
    const float2 sample = object[object_index(b, windows[b.first + slot], pixel)];
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, slot, m, pixel);
        const float2 model = times(probes[probe_index(b, slot, m, pixel)], sample);
        waves[i] = minus(model, reflected(psi + i, model, reflection));
    }
}

// Over pixels and used slots. All modes get one factor, because the detector adds their intensities. The factor
// includes the scaling of both FFTs. Each group adds its squared amplitude errors to its own place in `residuals`.
KERNEL void project_modulus(Batch b, GLOBAL const float* counts, int count_bytes, GLOBAL float2* spectra,
                            GLOBAL float* residuals, float poisson_floor) {
    SHARED float errors[GROUP_SIZE];
    const int pixel = THREAD_X, slot = GROUP_Y;
    float error = 0.0f;
    if (pixel < b.pixels) {
        const float per_pixel = 1.0f / (float)b.pixels;
        float power = 0.0f;
        for (int m = 0; m < b.modes; ++m) power += abs2(spectra[wave_index(b, slot, m, pixel)]);
        const float measured = amplitude_of(stored_count(counts, count_bytes, slot * b.pixels + pixel), count_bytes);
        const float factor = projection_factor(power * per_pixel, measured, poisson_floor, &error) * per_pixel;
        for (int m = 0; m < b.modes; ++m) {
            const size_t i = wave_index(b, slot, m, pixel);
            spectra[i] = scaled(spectra[i], factor);
        }
    }
    const float total = reduce_group(errors, error, 0);
    if (LOCAL_X == 0) residuals[slot * GROUPS_X + GROUP_X] += total;
}

// Over pixels and used slots: psi = relaxation (reflection (psi - P O) + wave) + (1 - relaxation) P O. Forming P O
// again saves a write of psi.
KERNEL void finish_waves(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* probes,
                         GLOBAL const float2* object, GLOBAL float2* psi, GLOBAL const float2* waves, float reflection,
                         float relaxation) {
    const int pixel = THREAD_X, slot = GROUP_Y;
    if (pixel >= b.pixels) return;
    const float2 sample = object[object_index(b, windows[b.first + slot], pixel)];
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, slot, m, pixel);
        const float2 model = times(probes[probe_index(b, slot, m, pixel)], sample);
        const float2 mapped = plus(reflected(psi + i, model, reflection), waves[i]);
        psi[i] = plus(scaled(mapped, relaxation), scaled(model, 1.0f - relaxation));
    }
}

// FIT_GROUPS groups for each used slot. `fits` is [frame][group][term].
KERNEL void fit_shifts(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* probes,
                       GLOBAL const float2* object, GLOBAL const float2* psi, GLOBAL float* fits) {
    SHARED float values[GROUP_SIZE];
    const int slot = GROUP_Y;
    float terms[FIT_TERMS] = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    for (int pixel = THREAD_X; pixel < b.pixels; pixel += FIT_GROUPS * GROUP_SIZE) {
        const int row = pixel / b.columns, column = pixel % b.columns;
        if (row == 0 || row == b.rows - 1 || column == 0 || column == b.columns - 1) continue;
        const size_t at = object_index(b, windows[b.first + slot], pixel);
        const float2 down = scaled(minus(object[at + b.object_columns], object[at - b.object_columns]), 0.5f);
        const float2 across = scaled(minus(object[at + 1], object[at - 1]), 0.5f);
        for (int m = 0; m < b.modes; ++m) {
            const float2 light = probes[probe_index(b, slot, m, pixel)];
            const float power = abs2(light);
            const float2 error =
                minus(conj_times(light, psi[wave_index(b, slot, m, pixel)]), scaled(object[at], power));
            terms[0] += inner(down, error);
            terms[1] += inner(across, error);
            terms[2] += power * inner(down, down);
            terms[3] += power * inner(down, across);
            terms[4] += power * inner(across, across);
        }
    }
    for (int k = 0; k < FIT_TERMS; ++k) {
        const float total = reduce_group(values, terms[k], 0);
        if (LOCAL_X == 0) fits[((size_t)(b.first + slot) * FIT_GROUPS + GROUP_X) * FIT_TERMS + k] = total;
    }
}

// One group: moves the sum of `residuals` to history[entry].
KERNEL void sum_residual(GLOBAL float* residuals, int count, GLOBAL float* history, int entry) {
    SHARED float sums[GROUP_SIZE];
    float sum = 0.0f;
    for (int i = LOCAL_X; i < count; i += GROUP_SIZE) {
        sum += residuals[i];
        residuals[i] = 0.0f;
    }
    const float total = reduce_group(sums, sum, 0);
    if (LOCAL_X == 0) history[entry] = total;
}

// Over tiles, from first_tile on, and a tile's groups: sums += conj(P) psi and illumination += |P|^2.
KERNEL void gather_object(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const ObjectTile* tiles, int first_tile,
                          GLOBAL const int* slots, GLOBAL const float2* probes, GLOBAL const float2* psi,
                          GLOBAL float2* sums, GLOBAL float* illumination) {
    const ObjectTile tile = tiles[first_tile + GROUP_X];
    const int within = GROUP_Y * GROUP_SIZE + LOCAL_X;
    const int row = tile.row + within / TILE_COLUMNS, column = tile.column + within % TILE_COLUMNS;
    if (row >= b.object_rows || column >= b.object_columns) return;
    const size_t at = (size_t)row * b.object_columns + column;
    float2 sum = sums[at];
    float weight = illumination[at];
    for (int k = tile.begin; k < tile.end; ++k) {
        const int slot = slots[k];
        const FrameWindow window = windows[b.first + slot];
        const int r = row - window.row, c = column - window.column;
        if (r < 0 || r >= b.rows || c < 0 || c >= b.columns) continue;
        for (int m = 0; m < b.modes; ++m) {
            const float2 light = probes[probe_index(b, slot, m, r * b.columns + c)];
            sum = plus(sum, conj_times(light, psi[wave_index(b, slot, m, r * b.columns + c)]));
            weight += abs2(light);
        }
    }
    sums[at] = sum;
    illumination[at] = weight;
}

// Over a border region's pixels.
KERNEL void pack_border(BorderRegion o, GLOBAL const float2* sums, GLOBAL const float* illumination,
                        GLOBAL float* border) {
    const int pixel = THREAD_X;
    if (pixel >= o.pixels) return;
    const size_t at = border_index(o, pixel);
    GLOBAL float* terms = border + (size_t)(o.first + pixel) * BORDER_TERMS;
    terms[0] = sums[at].x;
    terms[1] = sums[at].y;
    terms[2] = illumination[at];
}

// Over a border region's pixels. Regions may share pixels, so each has a launch of its own.
KERNEL void add_border(BorderRegion o, GLOBAL const float* border, GLOBAL float2* sums, GLOBAL float* illumination) {
    const int pixel = THREAD_X;
    if (pixel >= o.pixels) return;
    const size_t at = border_index(o, pixel);
    GLOBAL const float* terms = border + (size_t)(o.first + pixel) * BORDER_TERMS;
    sums[at] = plus(sums[at], COMPLEX(terms[0], terms[1]));
    illumination[at] += terms[2];
}

// GROUP_SIZE groups, each of which finds the peak of its share.
KERNEL void peak_illumination(GLOBAL const float* illumination, int count, GLOBAL float* peaks) {
    SHARED float values[GROUP_SIZE];
    float peak = 0.0f;
    for (int i = THREAD_X; i < count; i += GROUP_SIZE * GROUP_SIZE) peak = fmax(peak, illumination[i]);
    peak = reduce_group(values, peak, 1);
    if (LOCAL_X == 0) peaks[GROUP_X] = peak;
}

// Over the object's pixels.
KERNEL void divide_object(GLOBAL const float2* sums, GLOBAL const float* illumination, GLOBAL const float* peaks,
                          GLOBAL float2* object, int count, float inertia_share, float least, float most) {
    SHARED float values[GROUP_SIZE];
    const float inertia = inertia_share * reduce_group(values, peaks[LOCAL_X], 1);
    const int i = THREAD_X;
    if (i >= count) return;
    const float2 value = scaled(plus(sums[i], scaled(object[i], inertia)), 1.0f / (illumination[i] + inertia));
    const float amplitude = sqrt(abs2(value));
    if (amplitude > most)
        object[i] = scaled(value, most / amplitude);
    else if (amplitude < least)
        object[i] = amplitude > 0.0f ? scaled(value, least / amplitude) : COMPLEX(least, 0.0f);
    else
        object[i] = value;
}

// Over pixels and used slots: turns each shifted probe P into conj(O) (psi - P O).
KERNEL void probe_gradient(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* object,
                           GLOBAL const float2* psi, GLOBAL float2* probes) {
    const int pixel = THREAD_X, slot = GROUP_Y;
    if (pixel >= b.pixels) return;
    const float2 sample = object[object_index(b, windows[b.first + slot], pixel)];
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, slot, m, pixel);
        probes[i] = minus(conj_times(sample, psi[i]), scaled(probes[i], abs2(sample)));
    }
}

// Over pixels and slices. Slice s sums the frames j with j % slices = s, which fills a device that one thread per
// pixel would not. `terms` is psi or, with sub-pixel shifts, the spectra of probe_gradient's result.
KERNEL void gather_probe(Batch b, GLOBAL const FrameWindow* windows, GLOBAL const float2* object,
                         GLOBAL const float2* terms, int slices, GLOBAL float2* sums, GLOBAL float* weights) {
    const int pixel = THREAD_X, slice = GROUP_Y;
    if (pixel >= b.pixels) return;
    for (int m = 0; m < b.modes; ++m) {
        float2 sum = sums[wave_index(b, slice, m, pixel)];
        float weight = weights[slice * b.pixels + pixel];
        for (int slot = (slice + slices - b.first % slices) % slices; slot < b.count; slot += slices) {
            const FrameWindow window = windows[b.first + slot];
            const float2 sample = object[object_index(b, window, pixel)];
            const float2 factor = b.subpixel ? shift_factor(b, window, pixel) : sample;
            sum = plus(sum, conj_times(factor, terms[wave_index(b, slot, m, pixel)]));
            weight += abs2(sample);
        }
        sums[wave_index(b, slice, m, pixel)] = sum;
        if (m == 0) weights[slice * b.pixels + pixel] = weight;
    }
}

// Over pixels: adds all slices to the first.
KERNEL void merge_probe_slices(Batch b, int slices, GLOBAL float2* sums, GLOBAL float* weights) {
    const int pixel = THREAD_X;
    if (pixel >= b.pixels) return;
    for (int slice = 1; slice < slices; ++slice) {
        weights[pixel] += weights[slice * b.pixels + pixel];
        for (int m = 0; m < b.modes; ++m) {
            const size_t i = wave_index(b, 0, m, pixel);
            sums[i] = plus(sums[i], sums[wave_index(b, slice, m, pixel)]);
        }
    }
}

// Over pixels. With sub-pixel shifts `sums` is a correction, still to be scaled for its two FFTs.
KERNEL void correct_probe(Batch b, GLOBAL const float2* sums, GLOBAL const float* weights, GLOBAL float2* probe,
                          float support_per_row, float support_per_column) {
    const int pixel = THREAD_X;
    if (pixel >= b.pixels) return;
    const int row = pixel / b.columns, column = pixel % b.columns, reach = b.subpixel;
    const float y = (float)(row - b.rows / 2) * support_per_row,
                x = (float)(column - b.columns / 2) * support_per_column;
    if (y * y + x * x > 1.0001f) {
        for (int m = 0; m < b.modes; ++m) probe[wave_index(b, 0, m, pixel)] = COMPLEX(0.0f, 0.0f);
        return;
    }
    float weight = 0.0f;
    for (int r = max(row - reach, 0); r <= min(row + reach, b.rows - 1); ++r)
        for (int c = max(column - reach, 0); c <= min(column + reach, b.columns - 1); ++c)
            weight = fmax(weight, weights[r * b.columns + c]);
    if (weight <= 0.0f) return;
    for (int m = 0; m < b.modes; ++m) {
        const size_t i = wave_index(b, 0, m, pixel);
        const float2 quotient = scaled(sums[i], 1.0f / weight);
        probe[i] = b.subpixel ? plus(probe[i], scaled(quotient, 1.0f / (float)b.pixels)) : quotient;
    }
}
