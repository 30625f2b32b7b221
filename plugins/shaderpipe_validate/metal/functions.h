// Metal's functions of numbers. Each is a set of overloads, not a template, so a call that mixes types is as
// ambiguous here as it is there.

#define LIFT1(R, name, T, N) inline vec<R, N> name(vec<T, N> a) { EACH(R, N, name(a[at])) }
#define LIFT2(R, name, T, N) inline vec<R, N> name(vec<T, N> a, vec<T, N> b) { EACH(R, N, (name)(a[at], b[at])) }
#define LIFT3(R, name, T, N) \
    inline vec<R, N> name(vec<T, N> a, vec<T, N> b, vec<T, N> c) { EACH(R, N, (name)(a[at], b[at], c[at])) }
#define LIFT(how, R, name, T) how(R, name, T, 2) how(R, name, T, 3) how(R, name, T, 4)
#define OF1(R, name, T, value) inline R name(T a) { return value; } LIFT(LIFT1, R, name, T)
#define OF2(R, name, T, value) inline R name(T a, T b) { return value; } LIFT(LIFT2, R, name, T)
#define OF3(R, name, T, value) inline R name(T a, T b, T c) { return value; } LIFT(LIFT3, R, name, T)
#define LIBM1(T, name) OF1(T, name, T, __builtin_##name##f(a))
#define LIBM2(T, name) OF2(T, name, T, __builtin_##name##f(a, b))

#define GEOMETRY(T, N)                                                                                            \
    inline T dot(vec<T, N> a, vec<T, N> b) {                                                                      \
        T sum = a[0] * b[0];                                                                                      \
        for (int at = 1; at < N; at++) sum += a[at] * b[at];                                                      \
        return sum;                                                                                               \
    }                                                                                                             \
    inline T length(vec<T, N> a) { return __builtin_sqrtf((dot)(a, a)); }                                         \
    inline T distance(vec<T, N> a, vec<T, N> b) { return (length)(a - b); }                                       \
    inline vec<T, N> normalize(vec<T, N> a) { return a / (length)(a); }                                           \
    inline vec<T, N> reflect(vec<T, N> a, vec<T, N> n) { return a - n * T(2 * (dot)(n, a)); }                     \
    inline vec<T, N> faceforward(vec<T, N> n, vec<T, N> a, vec<T, N> b) { return (dot)(b, a) < 0 ? n : -n; }      \
    inline vec<T, N> refract(vec<T, N> a, vec<T, N> n, T eta) {                                                   \
        T along = (dot)(n, a), k = 1 - eta * eta * (1 - along * along);                                           \
        return k < 0 ? vec<T, N>(0) : a * eta - n * T(eta * along + __builtin_sqrtf(k));                          \
    }

// Those that `fast` and `precise` have too, for float alone.
#define MATH(T)                                                                                                   \
    LIBM1(T, sin) LIBM1(T, cos) LIBM1(T, tan) LIBM1(T, asin) LIBM1(T, acos) LIBM1(T, atan) LIBM1(T, sqrt)         \
    LIBM1(T, sinh) LIBM1(T, cosh) LIBM1(T, tanh) LIBM1(T, asinh) LIBM1(T, acosh) LIBM1(T, atanh) LIBM1(T, fabs)   \
    LIBM1(T, exp) LIBM1(T, exp2) LIBM1(T, log) LIBM1(T, log2) LIBM1(T, ceil) LIBM1(T, floor) LIBM1(T, trunc)      \
    LIBM1(T, rint) LIBM1(T, round) LIBM2(T, pow) LIBM2(T, atan2) LIBM2(T, fmod) LIBM2(T, copysign)                \
    LIBM2(T, fmin) LIBM2(T, fmax)                                                                                 \
    OF2(T, powr, T, __builtin_powf(a, b))                                                                         \
    OF1(T, abs, T, __builtin_fabsf(a))                                                                            \
    OF1(T, rsqrt, T, 1 / __builtin_sqrt(a))                                                                       \
    OF1(T, fract, T, a - a != 0 ? T(a - a) : (fmin)(T(a - (floor)(a)), T(sizeof(T) == 2 ? 0x1.ffcp-1f : 0x1.fffffep-1f))) \
    OF2(T, min, T, __builtin_fminf(a, b))                                                                         \
    OF2(T, max, T, __builtin_fmaxf(a, b))                                                                         \
    OF3(T, clamp, T, __builtin_fminf(__builtin_fmaxf(a, b), c))                                                   \
    OF1(T, saturate, T, __builtin_fminf(__builtin_fmaxf(a, 0), 1))                                                \
    GEOMETRY(T, 2) GEOMETRY(T, 3) GEOMETRY(T, 4)

#define FLOATS(T)                                                                                                 \
    OF3(T, fma, T, sizeof(T) == 2 ? T(double(a) * b + c) : T(__builtin_fmaf(a, b, c)))                            \
    OF3(T, mix, T, a + (b - a) * c)                                                                               \
    OF2(T, step, T, b < a ? 0 : 1)                                                                                \
    OF3(T, smoothstep, T, (c = saturate(T((c - a) / (b - a))), c * c * (3 - 2 * c)))                              \
    OF1(T, sign, T, a > 0 ? T(1) : a < 0 ? T(-1) : a == 0 ? a : T(0))                                             \
    OF1(bool, isnan, T, a != a)                                                                                   \
    OF1(bool, isinf, T, __builtin_isinf(float(a)))                                                                \
    OF1(bool, isfinite, T, __builtin_isfinite(float(a)))                                                          \
    OF2(bool, isunordered, T, a != a || b != b)                                                                   \
    OF2(bool, isordered, T, a == a && b == b)                                                                     \
    inline vec<T, 3> cross(vec<T, 3> a, vec<T, 3> b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

#define FIELDS(R, name, T, N)                                                                                     \
    inline vec<T, N> extract_bits(vec<T, N> a, uint from, uint count) { EACH(T, N, extract_bits(a[at], from, count)) } \
    inline vec<T, N> insert_bits(vec<T, N> a, vec<T, N> b, uint from, uint count) {                               \
        EACH(T, N, insert_bits(a[at], b[at], from, count))                                                        \
    }
#define BITS(T) (8 * int(sizeof(T)))
#define INTEGERS(T, Unsigned)                                                                                     \
    OF1(T, abs, T, a < 0 ? -Unsigned(a) : a)                                                                      \
    OF2(T, min, T, b < a ? b : a)                                                                                 \
    OF2(T, max, T, b > a ? b : a)                                                                                 \
    OF3(T, clamp, T, min(max(a, b), c))                                                                           \
    OF2(T, mulhi, T, __int128(a) * b >> BITS(T))                                                                  \
    OF1(T, popcount, T, __builtin_popcountl(Unsigned(a)))                                                         \
    OF1(T, clz, T, a ? __builtin_clzl(Unsigned(a)) - (64 - BITS(T)) : BITS(T))                                    \
    OF1(T, ctz, T, a ? __builtin_ctzl(a) : BITS(T))                                                               \
    OF1(T, reverse_bits, T, __builtin_bitreverse64(a) >> (64 - BITS(T)))                                          \
    inline T extract_bits(T a, uint from, uint count) {                                                           \
        return count ? T(Unsigned(a) << (BITS(T) - from - count)) >> (BITS(T) - count) : 0;                       \
    }                                                                                                             \
    inline T insert_bits(T a, T b, uint from, uint count) {                                                       \
        ulong mask = count ? ~0ul >> (64 - count) << from : 0;                                                    \
        return (a & ~mask) | (ulong(b) << from & mask);                                                           \
    }                                                                                                             \
    LIFT(FIELDS, T, , T)

#define CHOICE(R, name, T, N) \
    inline vec<T, N> select(vec<T, N> a, vec<T, N> b, vec<bool, N> c) { EACH(T, N, c[at] ? b[at] : a[at]) }
#define SELECT(T) inline T select(T a, T b, bool c) { return c ? b : a; } LIFT(CHOICE, T, , T)

namespace metal {

namespace fast { MATH(float) }
namespace precise = fast;
MATH(float) MATH(half) FLOATS(float) FLOATS(half)
INTEGERS(char, uchar) INTEGERS(uchar, uchar) INTEGERS(short, ushort) INTEGERS(ushort, ushort)
INTEGERS(int, uint) INTEGERS(uint, uint) INTEGERS(long, ulong) INTEGERS(ulong, ulong)
SELECT(bool) SELECT(char) SELECT(uchar) SELECT(short) SELECT(ushort) SELECT(int) SELECT(uint) SELECT(long)
SELECT(ulong) SELECT(half) SELECT(float)

inline bool any(bool a) { return a; }
inline bool all(bool a) { return a; }
template <int N> bool any(vec<bool, N> a) { return a[0] || a[1] || a[N - 2] || a[N - 1]; }
template <int N> bool all(vec<bool, N> a) { return a[0] && a[1] && a[N - 2] && a[N - 1]; }

// Declared only: a shader that calls one of these is compiled, and not run.
template <class T, class Exponent> T ldexp(T, Exponent);
template <class T, class Exponent> T frexp(T, Exponent &);
template <class T> T modf(T, T &);
template <class T> T dfdx(T);
template <class T> T dfdy(T);
template <class T> T fwidth(T);
uint pack_float_to_unorm4x8(float4), pack_float_to_snorm4x8(float4);
uint pack_float_to_unorm2x16(float2), pack_float_to_snorm2x16(float2);
float4 unpack_unorm4x8_to_float(uint), unpack_snorm4x8_to_float(uint);
float2 unpack_unorm2x16_to_float(uint), unpack_snorm2x16_to_float(uint);

template <bool Holds, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool Holds, class T = void> using enable_if_t = typename enable_if<Holds, T>::type;
template <class T, class U> constexpr bool is_same_v = __is_same(T, U);

}  // namespace metal
