# SplitMix64. Each (seed, tree, purpose) has its own stream, so threads cannot change a result.

from forestcli.kernels.buffers cimport i32, u32, u64


cdef inline u64 next_random(u64* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef u64 mixed = state[0]
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return mixed ^ (mixed >> 31)


cdef inline u64 stream(u64 seed, u64 tree, u64 purpose) noexcept nogil:
    cdef u64 state = next_random(&seed) ^ tree
    state = next_random(&state) ^ purpose
    return next_random(&state)


cdef inline u32 random_below(u64* state, u32 bound) noexcept nogil:
    # 37 random bits times a bound under 2**27 fit in 64.
    return <u32>(((next_random(state) >> 27) * bound) >> 37)


cdef inline void draw_features(u64* state, i32* features, i32 n_features, i32 count) noexcept nogil:
    """Move count of them to the front."""
    cdef i32 drawn, other
    for drawn in range(count):
        other = drawn + random_below(state, n_features - drawn)
        features[drawn], features[other] = features[other], features[drawn]
