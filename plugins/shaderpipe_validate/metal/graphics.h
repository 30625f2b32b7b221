// Textures, fragments, patches, meshes and rays. These are declared only: a shader that uses them is compiled, and not run.

namespace metal {

enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
struct sampler {};
struct bias { bias(float); };
struct level { level(float); };
struct min_lod_clamp { min_lod_clamp(float); };
struct gradient2d { gradient2d(float2, float2); };
struct gradient3d { gradient3d(float3, float3); };
struct gradientcube { gradientcube(float3, float3); };

// A list of parameters is given in parentheses, and one that may be empty starts with its comma.
#define OPEN(...) __VA_ARGS__
#define SAMPLED const requires(Access == access::sample)
#define WITH_LEVELS(R, name, place, Gradient, offset)               \
    R name(sampler, OPEN place OPEN offset) SAMPLED;                \
    R name(sampler, OPEN place, level OPEN offset) SAMPLED;         \
    R name(sampler, OPEN place, bias OPEN offset) SAMPLED;          \
    R name(sampler, OPEN place, Gradient OPEN offset) SAMPLED;      \
    R name(sampler, OPEN place, min_lod_clamp OPEN offset) SAMPLED; \
    R name(sampler, OPEN place, bias, min_lod_clamp OPEN offset) SAMPLED; \
    R name(sampler, OPEN place, Gradient, min_lod_clamp OPEN offset) SAMPLED;
#define LEVEL_QUERIES(Place) float calculate_clamped_lod(sampler, Place) const, calculate_unclamped_lod(sampler, Place) const;
#define COLOR(place, Gradient, offset)                  \
    WITH_LEVELS(Texel, sample, place, Gradient, offset) \
    vec<T, 4> gather(sampler, OPEN place OPEN offset, component = component::x) SAMPLED;
#define DEPTH(place, Gradient, offset)                                    \
    WITH_LEVELS(T, sample, place, Gradient, offset)                       \
    WITH_LEVELS(T, sample_compare, (OPEN place, float), Gradient, offset) \
    vec<T, 4> gather(sampler, OPEN place OPEN offset) SAMPLED;            \
    vec<T, 4> gather_compare(sampler, OPEN place, float OPEN offset) SAMPLED;
#define TEXEL_ATOMIC(name, place) Texel atomic_##name(OPEN place, Texel) const requires(Access == access::read_write);
#define TEXELS(place, level)                                                                                    \
    Texel read(OPEN place OPEN level) const requires(Access != access::write);                                  \
    void write(Texel, OPEN place OPEN level) const requires(Access == access::write || Access == access::read_write); \
    TEXEL_ATOMIC(fetch_add, place) TEXEL_ATOMIC(fetch_sub, place) TEXEL_ATOMIC(fetch_and, place)                \
    TEXEL_ATOMIC(fetch_or, place) TEXEL_ATOMIC(fetch_xor, place) TEXEL_ATOMIC(fetch_min, place)                 \
    TEXEL_ATOMIC(fetch_max, place) TEXEL_ATOMIC(exchange, place)                                                \
    bool atomic_compare_exchange_weak(OPEN place, Texel *, Texel) const;                                        \
    void fence();
#define LEVELLED(place) TEXELS(place, (, uint = 0)) uint get_width(uint = 0) const, get_num_mip_levels() const;
#define PLANE(place) LEVELLED(place) uint get_height(uint = 0) const;
#define MULTISAMPLED(place) \
    Texel read(OPEN place, uint) const; uint get_width() const, get_height() const, get_num_samples() const;
#define LAYERS uint get_array_size() const;
#define TEXTURE(name, texel, usual, ...)                                          \
    template <class T, access Access = access::usual> requires(sizeof(T) <= 4)    \
    struct name {                                                                 \
        typedef OPEN texel Texel;                                                 \
        __VA_ARGS__                                                               \
    };
#define FOUR (vec<T, 4>)
#define OFFSET (, int2 = 0)

TEXTURE(texture_buffer, FOUR, read, TEXELS((uint), ()) uint get_width() const;)
TEXTURE(texture1d, FOUR, sample, LEVELLED((uint)) Texel sample(sampler, float) SAMPLED;)
TEXTURE(texture1d_array, FOUR, sample, LEVELLED((uint, uint)) LAYERS Texel sample(sampler, float, uint) SAMPLED;)
TEXTURE(texture3d, FOUR, sample, PLANE((uint3)) LEVEL_QUERIES(float3) uint get_depth(uint = 0) const;
        WITH_LEVELS(Texel, sample, (float3), gradient3d, (, int3 = 0)))
#define FAMILY(prefix, texel, SAMPLING)                                                                              \
    TEXTURE(prefix##2d, texel, sample, PLANE((uint2)) LEVEL_QUERIES(float2) SAMPLING((float2), gradient2d, OFFSET))  \
    TEXTURE(prefix##2d_array, texel, sample,                                                                         \
            PLANE((uint2, uint)) LAYERS LEVEL_QUERIES(float2) SAMPLING((float2, uint), gradient2d, OFFSET))          \
    TEXTURE(prefix##cube, texel, sample, PLANE((uint2, uint)) LEVEL_QUERIES(float3) SAMPLING((float3), gradientcube, ())) \
    TEXTURE(prefix##cube_array, texel, sample,                                                                       \
            PLANE((uint2, uint, uint)) LAYERS LEVEL_QUERIES(float3) SAMPLING((float3, uint), gradientcube, ()))      \
    TEXTURE(prefix##2d_ms, texel, read, MULTISAMPLED((uint2)))                                                       \
    TEXTURE(prefix##2d_ms_array, texel, read, MULTISAMPLED((uint2, uint)) LAYERS)
FAMILY(texture, FOUR, COLOR)
FAMILY(depth, (T), DEPTH)

void discard_fragment();
float2 get_sample_position(uint);
uint get_num_samples();
namespace interpolation { struct perspective; struct no_perspective; }
template <class T, class How> struct interpolant {
    T interpolate_at_center() const, interpolate_at_centroid() const;
    T interpolate_at_sample(uint) const, interpolate_at_offset(float2) const;
};

template <class T> struct patch_control_point {
    T operator[](size_t) const;
    size_t size() const;
};
struct MTLQuadTessellationFactorsHalf { half edgeTessellationFactor[4], insideTessellationFactor[2]; };
struct MTLTriangleTessellationFactorsHalf { half edgeTessellationFactor[3], insideTessellationFactor; };

enum class topology { point, line, triangle };
template <class Vertex, class Primitive, int Vertices, int Primitives, topology> struct mesh {
    void set_vertex(uint, Vertex), set_index(uint, uchar), set_primitive_count(uint);
    template <class Same> requires(__is_same(Same, Primitive)) void set_primitive(uint, Same);
};
struct mesh_grid_properties { void set_threadgroups_per_grid(uint3); };

namespace raytracing {

struct instancing;
struct triangle_data;
template <class...> struct acceleration_structure {};
struct ray { ray(float3, float3, float, float); };
enum class forced_opacity { none, opaque, non_opaque };
enum class triangle_cull_mode { none, front, back };
enum class opacity_cull_mode { none, opaque, non_opaque };
enum class geometry_cull_mode { none, triangle, bounding_box };
enum class intersection_type { none, triangle, bounding_box };
struct intersection_params {
    void force_opacity(forced_opacity), accept_any_intersection(bool), set_triangle_cull_mode(triangle_cull_mode);
    void set_opacity_cull_mode(opacity_cull_mode), set_geometry_cull_mode(geometry_cull_mode);
};
#define HIT(which)                                                                                               \
    intersection_type get_##which##_intersection_type() const;                                                   \
    uint get_##which##_instance_id() const, get_##which##_user_instance_id() const;                              \
    uint get_##which##_geometry_id() const, get_##which##_primitive_id() const;                                  \
    float2 get_##which##_triangle_barycentric_coord() const;                                                     \
    float3 get_##which##_ray_origin() const, get_##which##_ray_direction() const;                                \
    float4x3 get_##which##_object_to_world_transform() const, get_##which##_world_to_object_transform() const;   \
    bool is_##which##_triangle_front_facing() const;
template <class...> struct intersection_query {
    intersection_query();
    intersection_query(const intersection_query &) = delete;
    void reset(ray, acceleration_structure<instancing>, intersection_params);
    void reset(ray, acceleration_structure<instancing>, uint, intersection_params);
    void abort(), commit_triangle_intersection(), commit_bounding_box_intersection(float);
    bool next(), is_candidate_non_opaque_bounding_box() const;
    float get_ray_min_distance() const, get_committed_distance() const, get_candidate_triangle_distance() const;
    float3 get_world_space_ray_origin() const, get_world_space_ray_direction() const;
    HIT(candidate) HIT(committed)
};

}  // namespace raytracing
}  // namespace metal
