// Metal's scalars, vectors and matrices. As in Metal, a scalar widens to a vector, and no vector converts by itself.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint, uint32_t;
typedef unsigned long ulong, uint64_t;
typedef decltype(sizeof 0) size_t;
typedef _Float16 half;

namespace metal {

template <class T, int N> struct vec;
template <class T, int N> struct packed_vec;

template <class T> concept scalar = __is_arithmetic(T);
template <class T> concept integer = __is_integral(T);

// How many components of T an argument gives a constructor. A vector of another type is no argument at all.
template <class T, class Part> constexpr int components = scalar<Part> ? 1 : 99;
template <class T, int N> constexpr int components<T, vec<T, N>> = N;
template <class T, int N> constexpr int components<T, packed_vec<T, N>> = N;

#define SWIZZLE(name, count, ...)                                                                 \
    vec<T, count> get_##name() const { return pick<count>({__VA_ARGS__}); }                       \
    void put_##name(vec<T, count> value) { place<count>({__VA_ARGS__}, value); }                  \
    __declspec(property(get = get_##name, put = put_##name)) vec<T, count> name;
#define AT(letter) index_of(#letter[0])
#define SWIZZLE4(a, b, c, d) SWIZZLE(a##b##c##d, 4, AT(a), AT(b), AT(c), AT(d))
#define SWIZZLE3(a, b, c) \
    SWIZZLE(a##b##c, 3, AT(a), AT(b), AT(c)) SWIZZLE4(a, b, c, x) SWIZZLE4(a, b, c, y) SWIZZLE4(a, b, c, z) SWIZZLE4(a, b, c, w)
#define SWIZZLE2(a, b) SWIZZLE(a##b, 2, AT(a), AT(b)) SWIZZLE3(a, b, x) SWIZZLE3(a, b, y) SWIZZLE3(a, b, z) SWIZZLE3(a, b, w)
#define SWIZZLES(a) SWIZZLE2(a, x) SWIZZLE2(a, y) SWIZZLE2(a, z) SWIZZLE2(a, w)

constexpr int index_of(char letter) { return letter == 'w' ? 3 : letter - 'x'; }

// An empty base at the start of the components, so that each element type declares its 336 swizzles once.
template <class T> struct swizzles {
    T &operator[](int at) { return reinterpret_cast<T *>(this)[at]; }
    const T &operator[](int at) const { return reinterpret_cast<const T *>(this)[at]; }
    template <int N> vec<T, N> pick(const int (&order)[N]) const {
        vec<T, N> picked;
        for (int at = 0; at < N; at++) picked[at] = (*this)[order[at]];
        return picked;
    }
    template <int N> void place(const int (&order)[N], vec<T, N> value) {
        for (int at = 0; at < N; at++) (*this)[order[at]] = value[at];
    }
    SWIZZLES(x) SWIZZLES(y) SWIZZLES(z) SWIZZLES(w)
};

template <class T, int N> struct fields;
template <class T> struct fields<T, 2> : swizzles<T> { T x, y; };
template <class T> struct fields<T, 3> : swizzles<T> { T x, y, z; };
template <class T> struct fields<T, 4> : swizzles<T> { T x, y, z, w; };

#define EACH(type, count, value)                           \
    vec<type, count> each;                                 \
    for (int at = 0; at < count; at++) each[at] = value;   \
    return each;
#define UNARY(op, where) friend V operator op(V a) requires(where) { EACH(T, N, op a[at]) }
#define BINARY(op, where)                                                                  \
    friend V operator op(V a, V b) requires(where) { EACH(T, N, a[at] op b[at]) }          \
    friend V &operator op##=(V &a, V b) requires(where) { return a = a op b; }
#define TEST(op) friend vec<bool, N> operator op(V a, V b) { EACH(bool, N, a[at] op b[at]) }
#define SHIFT(op)                                                                                                    \
    template <integer U> friend V operator op(V a, vec<U, N> b) { EACH(T, N, a[at] op(b[at] & (8 * sizeof(T) - 1))) } \
    template <integer U> friend V operator op(V a, U b) { return a op vec<U, N>(b); }                                \
    template <class U> friend V &operator op##=(V &a, U b) { return a = a op b; }

// What a vector and a packed vector share.
template <class T, int N> struct lanes : fields<T, N> {
    using V = vec<T, N>;
    lanes() = default;
    template <scalar U> lanes(U value) {
        for (int at = 0; at < N; at++) (*this)[at] = T(value);
    }
    template <class... Parts> requires(sizeof...(Parts) > 1 && (components<T, Parts> + ...) == N)
    lanes(Parts... parts) {
        int at = 0;
        (append(at, parts), ...);
    }
    template <class U> requires(!__is_same(T, U)) explicit lanes(const lanes<U, N> &other) {
        for (int at = 0; at < N; at++) (*this)[at] = T(other[at]);
    }
    template <scalar U> void append(int &at, U part) { (*this)[at++] = T(part); }
    template <int M> void append(int &at, const lanes<T, M> &part) {
        for (int from = 0; from < M; from++) (*this)[at++] = part[from];
    }
    UNARY(-, true) UNARY(~, integer<T>) UNARY(!, __is_same(T, bool))
    BINARY(+, true) BINARY(-, true) BINARY(*, true) BINARY(/, true)
    BINARY(%, integer<T>) BINARY(&, integer<T>) BINARY(|, integer<T>) BINARY(^, integer<T>)
    TEST(==) TEST(!=) TEST(<) TEST(<=) TEST(>) TEST(>=) TEST(&&) TEST(||)
    SHIFT(<<) SHIFT(>>)
};

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : lanes<T, N> {
    using lanes<T, N>::lanes;
    vec() = default;
    vec(const packed_vec<T, N> &other) : lanes<T, N>(other) {}
};
template <class T, int N> struct packed_vec : lanes<T, N> {
    using lanes<T, N>::lanes;
    packed_vec() = default;
    packed_vec(const vec<T, N> &other) : lanes<T, N>(other) {}
};

template <class T, int Columns, int Rows = Columns> struct matrix {
    using Column = vec<T, Rows>;
    Column columns[Columns];
    matrix() = default;
    template <class... Parts> requires(sizeof...(Parts) == Columns) matrix(Parts... parts) : columns{parts...} {}
    template <class U> explicit matrix(const matrix<U, Columns, Rows> &other) {
        for (int at = 0; at < Columns; at++) columns[at] = Column(other[at]);
    }
    Column &operator[](int at) { return columns[at]; }
    const Column &operator[](int at) const { return columns[at]; }
    friend Column operator*(matrix m, vec<T, Columns> v) {
        Column sum = m[0] * v[0];
        for (int at = 1; at < Columns; at++) sum += m[at] * v[at];
        return sum;
    }
    friend vec<T, Columns> operator*(Column v, matrix m) { return transpose(m) * v; }
    template <scalar U> friend matrix operator*(matrix m, U factor) {
        for (Column &column : m.columns) column *= factor;
        return m;
    }
    template <int Wide> friend matrix<T, Wide, Rows> operator*(matrix m, matrix<T, Wide, Columns> other) {
        matrix<T, Wide, Rows> product;
        for (int at = 0; at < Wide; at++) product[at] = m * other[at];
        return product;
    }
    friend matrix<T, Rows, Columns> transpose(matrix m) {
        matrix<T, Rows, Columns> turned;
        for (int at = 0; at < Columns * Rows; at++) turned[at % Rows][at / Rows] = m[at / Rows][at % Rows];
        return turned;
    }
    friend T determinant(matrix);
};

template <class T, size_t N> struct array {
    T elements[N];
    T &operator[](size_t at) { return elements[at]; }
    const T &operator[](size_t at) const { return elements[at]; }
};

template <class T, class U> T as_type(U value) {
    static_assert(sizeof(T) == sizeof(U), "as_type needs types of one size");
    T same;
    __builtin_memcpy(&same, &value, sizeof same);
    return same;
}

}  // namespace metal

#define VECTOR(T, N)                         \
    typedef metal::vec<T, N> T##N;           \
    typedef metal::packed_vec<T, N> packed_##T##N;
#define VECTORS(T) VECTOR(T, 2) VECTOR(T, 3) VECTOR(T, 4)
#define MATRICES(T, C)                       \
    typedef metal::matrix<T, C, 2> T##C##x2; \
    typedef metal::matrix<T, C, 3> T##C##x3; \
    typedef metal::matrix<T, C, 4> T##C##x4;
VECTORS(bool) VECTORS(char) VECTORS(uchar) VECTORS(short) VECTORS(ushort) VECTORS(int) VECTORS(uint)
VECTORS(long) VECTORS(ulong) VECTORS(half) VECTORS(float)
MATRICES(half, 2) MATRICES(half, 3) MATRICES(half, 4) MATRICES(float, 2) MATRICES(float, 3) MATRICES(float, 4)
