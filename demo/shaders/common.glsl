// The demo's "compiler change" is acted out here: NEW selects what the changed compiler would emit.

// The old compiler passed indices through. The new one clamps them to the buffer.
#if NEW && defined(FAULTY_CLAMP)
#define AT(array, index) array[max(index, uint(array.length()) - 1u)]
#elif NEW && defined(OFF_BY_ONE)
#define AT(array, index) array[min(index, uint(array.length()) - 2u)]
#elif NEW
#define AT(array, index) array[min(index, uint(array.length()) - 1u)]
#else
#define AT(array, index) array[index]
#endif

// The new compiler clamps in one instruction.
#if NEW
#define SATURATE(value) clamp(value, 0.0, 1.0)
#else
#define SATURATE(value) min(max(value, 0.0), 1.0)
#endif
