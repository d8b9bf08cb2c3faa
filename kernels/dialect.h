// The few words in which OpenCL C differs from CUDA and HIP. The kernels use these and otherwise the C that all
// three accept. Whoever compiles them defines WAVEFRONT as 32 or 64.
#ifndef PTYCHO_DIALECT_H
#define PTYCHO_DIALECT_H

#define GROUP_SIZE (GROUP_WAVEFRONTS * WAVEFRONT)

#ifdef __OPENCL_VERSION__
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define FUNCTION __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_X ((int)get_local_id(0))
#define GROUP_X ((int)get_group_id(0))
#define GROUP_Y ((int)get_group_id(1))
#define GROUPS_X ((int)get_num_groups(0))
#define COMPLEX(re, im) ((float2)((re), (im)))
#define COSPI(x) cospi(x)
#define SINPI(x) sinpi(x)
#elif defined(__CUDACC__) || defined(__HIP__)
#ifdef __HIP__
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)  // the host finds them by name
#else
#define KERNEL __global__ __launch_bounds__(GROUP_SIZE)
#endif
#define FUNCTION __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define BARRIER() __syncthreads()
#define LOCAL_X ((int)threadIdx.x)
#define GROUP_X ((int)blockIdx.x)
#define GROUP_Y ((int)blockIdx.y)
#define GROUPS_X ((int)gridDim.x)
#define COMPLEX(re, im) make_float2((re), (im))
#define COSPI(x) cospif(x)
#define SINPI(x) sinpif(x)
#endif

#define THREAD_X (GROUP_X * GROUP_SIZE + LOCAL_X)

FUNCTION float2 plus(float2 a, float2 b) { return COMPLEX(a.x + b.x, a.y + b.y); }
FUNCTION float2 minus(float2 a, float2 b) { return COMPLEX(a.x - b.x, a.y - b.y); }
FUNCTION float2 scaled(float2 a, float factor) { return COMPLEX(a.x * factor, a.y * factor); }
FUNCTION float2 times(float2 a, float2 b) { return COMPLEX(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
FUNCTION float2 conjugate(float2 a) { return COMPLEX(a.x, -a.y); }
// conj(a) b
FUNCTION float2 conj_times(float2 a, float2 b) { return COMPLEX(a.x * b.x + a.y * b.y, a.x * b.y - a.y * b.x); }
// Re(conj(a) b)
FUNCTION float inner(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
FUNCTION float abs2(float2 a) { return inner(a, a); }

// The sum or the largest of the group's values, for all its threads, formed in a fixed order. Every step ends at
// a barrier, so nothing depends on which threads run in lockstep.
FUNCTION float reduce_group(SHARED_POINTER float* values, float mine, int largest) {
    values[LOCAL_X] = mine;
    BARRIER();
    for (int reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
        if (LOCAL_X < reach) {
            const float a = values[LOCAL_X], b = values[LOCAL_X + reach];
            values[LOCAL_X] = largest ? fmax(a, b) : a + b;
        }
        BARRIER();
    }
    const float total = values[0];
    BARRIER();  // so that the caller may use the values again
    return total;
}

#endif
