#pragma once

/// Marks a function that is compiled for the host and for the GPU.
#ifdef __CUDACC__
#define SHAKEDOWN_ANYWHERE __host__ __device__
#else
#define SHAKEDOWN_ANYWHERE
#endif
