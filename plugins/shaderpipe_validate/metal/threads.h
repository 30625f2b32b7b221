// Atomics, barriers and SIMD groups. The runner takes a group's threads in turn, so an atomic is a plain access.

extern "C" void stand_in_barrier();

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
enum memory_order { memory_order_relaxed, memory_order_seq_cst };
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };

inline void threadgroup_barrier(mem_flags) { stand_in_barrier(); }
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device) {}

template <class T> struct atomic {
    typedef T Value;
    T value;
};
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<float> atomic_float;

#define ATOMIC(name, result)                                                                                      \
    template <class T> T atomic_##name##_explicit(volatile atomic<T> *place, typename atomic<T>::Value b, memory_order) { \
        T a = place->value;                                                                                       \
        place->value = result;                                                                                    \
        return a;                                                                                                 \
    }
ATOMIC(fetch_add, a + b) ATOMIC(fetch_sub, a - b) ATOMIC(fetch_and, a & b) ATOMIC(fetch_or, a | b)
ATOMIC(fetch_xor, a ^ b) ATOMIC(fetch_min, min(a, b)) ATOMIC(fetch_max, max(a, b)) ATOMIC(exchange, b) ATOMIC(store, b)
template <class T> T atomic_load_explicit(const volatile atomic<T> *place, memory_order) { return place->value; }
template <class T>
bool atomic_compare_exchange_weak_explicit(
    volatile atomic<T> *place, T *expected, typename atomic<T>::Value value, memory_order, memory_order) {
    T found = place->value;
    if (found == *expected) return place->value = value, true;
    return *expected = found, false;
}

// Declared only, as is all that follows. Metal has these for neither bool nor 64 bits.
template <class T> constexpr bool in_simd = scalar<T> && !__is_same(T, bool) && sizeof(T) < 8;
template <class T, int N> constexpr bool in_simd<vec<T, N>> = in_simd<T>;

#define ACROSS(name, ...) template <class T> requires(in_simd<T>) T name(T __VA_OPT__(, ) __VA_ARGS__);
#define GROUP(group)                                                                                              \
    struct group##_vote {                                                                                         \
        typedef ulong vote_t;                                                                                     \
        explicit operator vote_t() const;                                                                         \
    };                                                                                                            \
    group##_vote group##_ballot(bool), group##_active_threads_mask();                                             \
    bool group##_all(bool), group##_any(bool), group##_is_first(), group##_is_helper_thread();                    \
    ACROSS(group##_broadcast, ushort) ACROSS(group##_broadcast_first) ACROSS(group##_shuffle, ushort)             \
    ACROSS(group##_shuffle_xor, ushort) ACROSS(group##_shuffle_up, ushort) ACROSS(group##_shuffle_down, ushort)   \
    ACROSS(group##_sum) ACROSS(group##_product) ACROSS(group##_min) ACROSS(group##_max)                           \
    ACROSS(group##_and) ACROSS(group##_or) ACROSS(group##_xor)                                                    \
    ACROSS(group##_prefix_exclusive_sum) ACROSS(group##_prefix_exclusive_product)                                 \
    ACROSS(group##_prefix_inclusive_sum) ACROSS(group##_prefix_inclusive_product)
GROUP(simd) GROUP(quad)
void simdgroup_barrier(mem_flags);

}  // namespace metal
