/* ---- Primitives. A `vec` holds LANES floats; in the plain C99 form it is one float. ----
 *
 * Loads and stores always move whole vectors. Every array has room for that after its end, and the lanes
 * beyond a row's channels hold values that nothing uses. Define EDGECLF_PLAIN to get the plain form. */

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline, unused))
#define ALIGNED __attribute__((aligned(64), unused))
#else
#define INLINE static inline
#define ALIGNED
#define EDGECLF_PLAIN
#endif

/* A loop over a tile's sums must be unrolled, or they cannot stay in registers. */
#if defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define UNROLLED _Pragma("GCC unroll 32")
#else
#define UNROLLED
#endif

/* Each form defines these, where the plain form shows what they compute. */
#if !defined(EDGECLF_PLAIN) && defined(__AVX512F__) && defined(__AVX512VNNI__)
#if !defined(__clang__) /* GCC 12 warns about its own intrinsics. */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
enum { LANES = 16, ACCUMULATORS = 24, CODE_OFFSET = 128 }; /* vpdpbusd needs unsigned inputs */
typedef float vec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64))); /* with __m512i, GCC copies each sum at every step */
INLINE vec splat(float x) { return _mm512_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec minimum(vec a, vec b) { return _mm512_min_ps(a, b); }
INLINE vec maximum(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE float largest_lane(vec x) { return _mm512_reduce_max_ps(x); }
INLINE vec to_float(ivec x) { return _mm512_cvtepi32_ps((__m512i)x); }
INLINE vec load_int8(const int8_t *p) { return to_float((ivec)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)p))); }
INLINE void store_int8(int8_t *p, vec x) {
    _mm_storeu_si128((__m128i *)p, _mm_xor_si128(_mm512_cvtepi32_epi8(_mm512_cvtps_epi32(x)), _mm_set1_epi8(-128)));
}
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    __m512i w = _mm512_loadu_si512(weights);
    __asm__("" : "+v"(w)); /* or GCC loads the weights again for every row */
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, _mm512_set1_epi32(codes), w);
}

#elif !defined(EDGECLF_PLAIN) && defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
enum { LANES = 8, ACCUMULATORS = 8 };
typedef float vec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32))); /* with __m256i, GCC keeps the sums on the stack */
INLINE vec splat(float x) { return _mm256_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec minimum(vec a, vec b) { return _mm256_min_ps(a, b); }
INLINE vec maximum(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE float largest_lane(vec x) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}
INLINE vec to_float(ivec x) { return _mm256_cvtepi32_ps((__m256i)x); }
INLINE vec load_int8(const int8_t *p) { return to_float((ivec)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)p))); }
#if defined(__AVXVNNI__)
enum { CODE_OFFSET = 128 };
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, _mm256_set1_epi32(codes), _mm256_loadu_si256((const __m256i *)weights));
}
#else
enum { CODE_OFFSET = 0 };
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    /* Moving the signs to the weights keeps the 16-bit sums of pairs from saturating. */
    __m256i x = _mm256_set1_epi32(codes), w = _mm256_sign_epi8(_mm256_loadu_si256((const __m256i *)weights), x);
    return sums + (ivec)_mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_abs_epi8(x), w), _mm256_set1_epi16(1));
}
#endif
INLINE void store_int8(int8_t *p, vec x) {
    __m256i whole = _mm256_cvtps_epi32(x);
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64((__m128i *)p, _mm_xor_si128(_mm_packs_epi16(halves, halves), _mm_set1_epi8(-CODE_OFFSET)));
}

#elif !defined(EDGECLF_PLAIN) && defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#include <arm_neon.h>
enum { LANES = 4, ACCUMULATORS = 16, CODE_OFFSET = 0 };
typedef float32x4_t vec;
typedef int32x4_t ivec;
INLINE vec splat(float x) { return vdupq_n_f32(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec minimum(vec a, vec b) { return vminq_f32(a, b); }
INLINE vec maximum(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE float largest_lane(vec x) { return vmaxvq_f32(x); }
INLINE vec to_float(ivec x) { return vcvtq_f32_s32(x); }
INLINE vec load_int8(const int8_t *p) { return to_float(vmovl_s16(vget_low_s16(vmovl_s8(vld1_s8(p))))); }
INLINE void store_int8(int8_t *p, vec x) {
    int16x4_t half = vmovn_s32(vcvtnq_s32_f32(x));
    vst1_s8(p, vmovn_s16(vcombine_s16(half, half)));
}
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    int8x16_t x = vreinterpretq_s8_s32(vdupq_n_s32(codes)), w = vld1q_s8(weights);
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sums, w, x);
#else
    return vpadalq_s16(sums, vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_high_s8(w, x)));
#endif
}

#elif !defined(EDGECLF_PLAIN) && defined(__wasm_simd128__)
#include <wasm_simd128.h>
enum { LANES = 4, ACCUMULATORS = 8, CODE_OFFSET = 0 };
typedef float vec __attribute__((vector_size(16)));
typedef v128_t ivec;
INLINE vec splat(float x) { return (vec)wasm_f32x4_splat(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
INLINE vec minimum(vec a, vec b) { return (vec)wasm_f32x4_pmin((v128_t)a, (v128_t)b); }
INLINE vec maximum(vec a, vec b) { return (vec)wasm_f32x4_pmax((v128_t)a, (v128_t)b); }
INLINE float largest_lane(vec x) {
    x = maximum(x, (vec)wasm_i32x4_shuffle((v128_t)x, (v128_t)x, 2, 3, 0, 1));
    return x[0] > x[1] ? x[0] : x[1];
}
INLINE vec to_float(ivec x) { return (vec)wasm_f32x4_convert_i32x4(x); }
INLINE vec load_int8(const int8_t *p) { return to_float(wasm_i32x4_extend_low_i16x8(wasm_i16x8_load8x8(p))); }
INLINE void store_int8(int8_t *p, vec x) {
    v128_t whole = wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_nearest((v128_t)x));
    v128_t halves = wasm_i16x8_narrow_i32x4(whole, whole);
    wasm_v128_store(p, wasm_i8x16_narrow_i16x8(halves, halves));
}
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    v128_t x = wasm_i16x8_extend_low_i8x16(wasm_i32x4_splat(codes));
    v128_t low = wasm_i32x4_dot_i16x8(wasm_i16x8_load8x8(weights), x);
    v128_t high = wasm_i32x4_dot_i16x8(wasm_i16x8_load8x8(weights + 8), x);
    return sums + wasm_i32x4_shuffle(low, high, 0, 2, 4, 6) + wasm_i32x4_shuffle(low, high, 1, 3, 5, 7);
}

#else
enum { LANES = 1, ACCUMULATORS = 8, CODE_OFFSET = 0 };
typedef float vec;
typedef int32_t ivec;
INLINE vec splat(float x) { return x; }
INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
INLINE vec minimum(vec a, vec b) { return a < b ? a : b; }
INLINE vec maximum(vec a, vec b) { return a > b ? a : b; }
INLINE float largest_lane(vec x) { return x; }
INLINE vec to_float(ivec x) { return (float)x; }
INLINE vec load_int8(const int8_t *p) { return (float)*p; }
/* Round to the nearest integer, from -127 to 127, and store that plus CODE_OFFSET. */
INLINE void store_int8(int8_t *p, vec x) { *p = (int8_t)((int)(minimum(maximum(x, -127), 127) + 128.5f) - 128); }
/* Add to each lane the dot product of four int8 codes with that lane's four weights. */
INLINE ivec dot4(ivec sums, int32_t codes, const int8_t *weights) {
    int8_t x[4];
    memcpy(x, &codes, 4);
    return sums + x[0] * weights[0] + x[1] * weights[1] + x[2] * weights[2] + x[3] * weights[3];
}
#endif

INLINE vec load(const float *p) { vec x; memcpy(&x, p, sizeof x); return x; }
#if defined(EDGECLF_PLAIN)
INLINE void store(float *p, vec x) { *p = x; }
#else
/* After a memcpy, the compiler would have to load every token id and index again. */
typedef vec unaligned_vec __attribute__((aligned(4)));
INLINE void store(float *p, vec x) { *(unaligned_vec *)(void *)p = x; }
#endif
INLINE float first_lane(vec x) { float first; memcpy(&first, &x, sizeof first); return first; }
INLINE int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
INLINE int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

INLINE float sum_of_lanes(vec x) {
    float lanes[LANES];
    store(lanes, x);
    for (int width = LANES / 2; width; width /= 2)
        for (int i = 0; i < width; i++) lanes[i] += lanes[i + width];
    return lanes[0];
}

/* Load the first `count` floats, and zeros into the other lanes. */
INLINE vec load_first(const float *p, int count) {
    int32_t lanes[LANES];
    ivec bits, mask;
    vec x;
    UNROLLED for (int i = 0; i < LANES; i++) lanes[i] = -(i < count);
    memcpy(&mask, lanes, sizeof mask), memcpy(&bits, p, sizeof bits);
    bits &= mask;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* ---- Activations ---- */

/* A rational function of degree 9 over 8, fitted to tanh. Its error is below 1e-6 everywhere. */
INLINE vec tanh_of(vec x) {
    x = minimum(maximum(x, splat(-8.0f)), splat(8.0f));
    vec s = x * x, p = splat(1.52090506e-08f), q = splat(8.51382897e-07f);
    p = multiply_add(p, s, splat(2.18796198e-05f)), q = multiply_add(q, s, splat(0.000340980674f));
    p = multiply_add(p, s, splat(0.00357069332f)), q = multiply_add(q, s, splat(0.0261610088f));
    p = multiply_add(p, s, splat(0.134437389f)), q = multiply_add(q, s, splat(0.467770668f));
    return multiply_add(p, s * x, x) / multiply_add(q, s, splat(1));
}

INLINE vec sigmoid_of(vec x) { return multiply_add(tanh_of(x * splat(0.5f)), splat(0.5f), splat(0.5f)); }
INLINE vec relu_of(vec x) { return maximum(x, splat(0)); }
INLINE vec abs_of(vec x) { return maximum(x, -x); }

/* Unlike sigmoid_of, this keeps tiny probabilities apart. */
INLINE float exact_sigmoid(float x) { return 1 / (1 + expf(x < -87 ? 87 : -x)); }
INLINE float gelu(float x) { return 0.5f * x * (1 + erff(x * 0.70710678f)); }

#define EACH_LANE(name, function)                                  \
    INLINE vec name(vec x) {                                       \
        float lanes[LANES];                                        \
        store(lanes, x);                                           \
        for (int i = 0; i < LANES; i++) lanes[i] = function(lanes[i]); \
        return load(lanes);                                        \
    }
EACH_LANE(exp_of, expf)
EACH_LANE(log_of, logf)
EACH_LANE(sqrt_of, sqrtf)
EACH_LANE(gelu_of, gelu)

INLINE void softmax(float *out, const float *x, int count) {
    float largest = x[0], total = 0;
    for (int i = 1; i < count; i++) largest = x[i] > largest ? x[i] : largest;
    for (int i = 0; i < count; i++) total += out[i] = expf(x[i] - largest);
    for (int i = 0; i < count; i++) out[i] /= total;
}

/* ---- Matrix products ----
 *
 * out[row][output] = bias[output] + scales[output] * sum of x[row][input] * weights[input][output]
 *
 * The rows of `weights`, `bias`, `scales` and `out` are padded to `stride`, a multiple of 16. All sizes are
 * constants at each call, so the compiler unrolls a tile and keeps its sums in registers. */

typedef enum {
    FLOAT_WEIGHTS,  /* float [inputs][stride], and no scales */
    INT8_WEIGHTS,   /* int8 [inputs][stride], converted to float as they are loaded */
    INT8_ARITHMETIC /* int8 [stride / panel][taps][inputs / 4][panel][4], and x is quantized too */
} weight_kind;

typedef struct {
    weight_kind kind;
    int inputs, outputs, stride;
    const void *weights;
    const float *scales, *bias;
    /* The rest is for INT8_ARITHMETIC. A convolution reads `taps` rows of `inputs` each, which have their own scales. */
    int taps;
    int panel; /* the columns that are stored together, so that a tile reads consecutive bytes; the last panel may have fewer */
    const int32_t *offsets; /* [taps][stride]: -128 times each column's sum */
} matrix;

/* The rows of x. In int8, `values` has the scale of each row of `codes`, and `stride` counts those rows. */
typedef struct {
    const float *values;
    int stride;
    const int32_t *codes;
} operand;

INLINE void store_sums(float *out, vec sums, const matrix m, int column) {
    if (m.kind != FLOAT_WEIGHTS) sums = multiply_add(sums, load(m.scales + column), m.bias ? load(m.bias + column) : splat(0));
    store(out + column, sums);
}

INLINE vec load_weights(const matrix m, ptrdiff_t at) {
    return m.kind == FLOAT_WEIGHTS ? load((const float *)m.weights + at) : load_int8((const int8_t *)m.weights + at);
}

INLINE void float_tile(float *out, const operand x, const matrix m, int rows, int column, int vectors) {
    /* A small tile would wait for each sum's latency, so it sums the inputs in several parts. */
    const int size = rows * vectors, parts = LANES == 1 || size > 4 || m.inputs < 4 ? 1 : size > 2 || m.inputs < 16 ? 2 : 4;
    vec sums[ACCUMULATORS];
    UNROLLED for (int i = 0; i < parts * size; i++)
        sums[i] = i < size && m.kind == FLOAT_WEIGHTS && m.bias ? load(m.bias + column + i % vectors * LANES) : splat(0);
    for (int first = 0; first < m.inputs; first += parts)
        UNROLLED for (int part = 0; part < parts; part++) {
            const int input = first + part;
            if (m.inputs % parts && input >= m.inputs) break;
            UNROLLED for (int v = 0; v < vectors; v++) {
                const vec w = load_weights(m, (ptrdiff_t)input * m.stride + column + v * LANES);
                UNROLLED for (int row = 0; row < rows; row++) {
                    const int i = part * size + row * vectors + v;
                    sums[i] = multiply_add(splat(x.values[row * x.stride + input]), w, sums[i]);
                }
            }
        }
    UNROLLED for (int i = parts * size - 1; i >= size; i--) sums[(i / size - 1) / 2 * size + i % size] += sums[i];
    UNROLLED for (int i = 0; i < size; i++) store_sums(out + i / vectors * m.stride, sums[i], m, column + i % vectors * LANES);
}

/* `m` is one panel here. */
INLINE void int8_tile(float *out, const operand x, const matrix m, int rows, int column, int vectors) {
    const int words = (m.inputs + 3) / 4, size = rows * vectors;
    for (int tap = 0; tap < m.taps; tap++) {
        const int8_t *weights = (const int8_t *)m.weights + 4 * ((ptrdiff_t)tap * words * m.panel + column);
        const int32_t *codes = x.codes + tap * words;
        ivec sums[ACCUMULATORS];
        UNROLLED for (int i = 0; i < size; i++) {
            ivec start;
            if (CODE_OFFSET != 0) memcpy(&start, m.offsets + tap * m.stride + column + i % vectors * LANES, sizeof start);
            else memset(&start, 0, sizeof start);
            sums[i] = start;
        }
        for (int word = 0; word < words; word++, weights += 4 * m.panel)
            UNROLLED for (int i = 0; i < size; i++) {
                const int row = i % rows, v = i / rows;
                sums[row * vectors + v] = dot4(sums[row * vectors + v], codes[row * x.stride * words + word], weights + 4 * v * LANES);
            }
        UNROLLED for (int i = 0; i < size; i++) {
            const int row = i / vectors, at = column + i % vectors * LANES;
            const vec sum = to_float(sums[i]), scale = splat(x.values[row * x.stride + tap]);
            const vec total = tap ? multiply_add(sum, scale, load(out + row * m.stride + at)) : sum * scale;
            if (tap == m.taps - 1) store_sums(out + row * m.stride, total, m, at);
            else store(out + row * m.stride + at, total);
        }
    }
}

/* The most sums of a tile. A float tile also keeps its inputs in registers. */
INLINE int tile_size(const matrix m) { return m.kind == INT8_ARITHMETIC ? ACCUMULATORS : smaller(ACCUMULATORS, 16); }

INLINE void product_of_rows(float *out, operand x, int first, int rows, const matrix m) {
    /* The columns are shared evenly among the fewest tiles that fit in the registers. */
    const int vectors = (m.outputs + LANES - 1) / LANES, most = tile_size(m) / rows;
    const int tiles = (vectors + most - 1) / most, each = (vectors + tiles - 1) / tiles, whole = vectors / each * each;
    out += first * m.stride, x.values += first * x.stride;
    if (m.kind == INT8_ARITHMETIC) {
        x.codes += first * x.stride * ((m.inputs + 3) / 4);
        for (int v = 0; v < whole; v += each) int8_tile(out, x, m, rows, v * LANES, each);
        if (whole < vectors) int8_tile(out, x, m, rows, whole * LANES, vectors - whole);
    } else {
        for (int v = 0; v < whole; v += each) float_tile(out, x, m, rows, v * LANES, each);
        if (whole < vectors) float_tile(out, x, m, rows, whole * LANES, vectors - whole);
    }
}

/* All the rows pass one panel before the next, which keeps its weights in the first-level cache. */
INLINE void product_of_panel(float *out, const operand x, int rows, matrix m, int column, int outputs) {
    if (m.panel < m.stride) {
        m.weights = (const int8_t *)m.weights + (ptrdiff_t)column * m.taps * ((m.inputs + 3) / 4 * 4);
        m.scales += column, m.offsets += column, m.bias = m.bias ? m.bias + column : NULL;
        m.outputs = outputs, m.panel = (outputs + 15) / 16 * 16;
    }
    const int fitting = tile_size(m) / ((outputs + LANES - 1) / LANES);
    const int at_once = ACCUMULATORS < 16 ? 4 : fitting >= 8 && rows % 8 == 0 ? 8 : fitting >= 6 && rows % 6 == 0 ? 6 : 4;
    const int whole = rows - rows % at_once;
    for (int row = 0; row < whole; row += at_once) product_of_rows(out + column, x, row, at_once, m);
    if (whole < rows) product_of_rows(out + column, x, whole, rows - whole, m);
}

INLINE void product(float *out, const operand x, int rows, const matrix m) {
    const int whole = m.outputs - m.outputs % m.panel;
    for (int column = 0; column < whole; column += m.panel) product_of_panel(out, x, rows, m, column, m.panel);
    if (whole < m.outputs) product_of_panel(out, x, rows, m, whole, m.outputs - whole);
}

/* Quantize a row symmetrically to int8, and return its scale. */
INLINE float quantize_row(int32_t *codes, const float *x, int count) {
    const int whole = count - count % LANES;
    vec peaks = whole < count ? abs_of(load_first(x + whole, count - whole)) : splat(0);
    for (int i = 0; i < whole; i += LANES) peaks = maximum(peaks, abs_of(load(x + i)));
    const float peak = largest_lane(peaks) + 1e-20f;
    const vec factor = splat(127 / peak);
    if (count % 4) codes[count / 4] = 0;
    for (int i = 0; i < count; i += LANES) store_int8((int8_t *)codes + i, load(x + i) * factor);
    return peak * (1.0f / 127);
}

/* Take a row that is int8 already, such as one of an embedding table. */
INLINE void copy_codes(int32_t *codes, const int8_t *row, int count) {
    for (int word = 0; word < (count + 3) / 4; word++) {
        uint32_t four;
        memcpy(&four, row + 4 * word, 4);
        codes[word] = (int32_t)(four ^ CODE_OFFSET * 0x01010101u);
    }
}

/* For one row and up to four outputs, which would leave most lanes idle. Here the weights are
 * [outputs][stride], where `stride` pads the inputs. */
INLINE void narrow_product(float *out, const float *x, const matrix m) {
    const int whole = m.inputs - m.inputs % LANES;
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (int input = 0; input < m.inputs; input += LANES) {
        const vec values = input < whole ? load(x + input) : load_first(x + whole, m.inputs - whole);
        for (int i = 0; i < m.outputs; i++) sums[i] = multiply_add(values, load_weights(m, (ptrdiff_t)i * m.stride + input), sums[i]);
    }
    for (int i = 0; i < m.outputs; i++)
        out[i] = sum_of_lanes(sums[i]) * (m.scales ? m.scales[i] : 1) + (m.bias ? m.bias[i] : 0);
}

/* ---- Token ids ---- */

/* Start loading the rows of `ids` from a table that does not stay in the cache, so that the waits overlap. */
INLINE void prefetch_rows(const void *table, size_t row_bytes, const int32_t *ids, int count) {
#if defined(__GNUC__)
    for (int i = 0; i < count; i++) {
        const char *row = (const char *)table + (size_t)ids[i] * row_bytes;
        if (!ids[i]) continue;
        for (size_t at = 0; at < row_bytes; at += 64) __builtin_prefetch(row + at);
        __builtin_prefetch(row + row_bytes - 1);
    }
#else
    (void)table, (void)row_bytes, (void)ids, (void)count;
#endif
}

/* Count the zeros at the start or the end of `ids`, up to count - 1. */
INLINE int32_t padding_length(const int32_t *ids, int count, int at_end) {
    int zeros = 0;
    for (; zeros + 16 < count; zeros += 16) {
        int32_t any = 0;
        for (int i = 0; i < 16; i++) any |= ids[(at_end ? count - 16 - zeros : zeros) + i];
        if (any) break;
    }
    while (zeros < count - 1 && !ids[at_end ? count - 1 - zeros : zeros]) zeros++;
    return zeros;
}

/* For each position, count how often its id occurs in `ids`; for padding, give 0. `slots` is room for a hash
 * table of 2^bits positions, where 2^bits > count. */
INLINE void count_repeats(int32_t *out, const int32_t *ids, int count, int32_t *slots, int bits) {
    memset(slots, 0, sizeof(int32_t) << bits);
    for (int i = 0; i < count; i++) {
        out[i] = 0;
        if (!ids[i]) continue;
        uint32_t slot = ((uint32_t)ids[i] * 0x9E3779B1u) >> (32 - bits);
        while (slots[slot] && ids[slots[slot] - 1] != ids[i]) slot = (slot + 1) & ((1u << bits) - 1);
        if (slots[slot]) out[i] = -slots[slot]; /* for now, point to the first occurrence */
        else slots[slot] = i + 1;
        out[slots[slot] - 1]++;
    }
    for (int i = 0; i < count; i++)
        if (out[i] < 0) out[i] = out[-out[i] - 1];
}
