// Metal's keywords. C++ has no address spaces, so nothing here checks them.

#define kernel
#define vertex
#define fragment
#define device
#define thread
#define threadgroup
#define object_data
#define constant const
// Threads take turns only at calls that the compiler cannot see through.
#define volatile

// Every function constant is left to its default.
#define function_constant(id) ]] = {}; [[
#define is_function_constant_defined(name) false

#define __METAL_VERSION__ 320
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

// Of the runner. `set` is an argument buffer, or -1.
extern "C" void *stand_in_buffer(int set, int slot);
