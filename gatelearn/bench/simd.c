// The array on a desktop or server processor, in the widest vectors that it has.
#include "rbf.h"

#if defined __AVX512BW__
#define WIDTH 64
#define SAD __builtin_ia32_psadbw512
#elif defined __AVX2__
#define WIDTH 32
#define SAD __builtin_ia32_psadbw256
#elif defined __SSE2__
#define WIDTH 16
#define SAD __builtin_ia32_psadbw128
#else
#define WIDTH 16
#endif

// A block is the neurons whose distances fill one vector.
#define BLOCK (WIDTH / 2)
// This many questions share each read of a prototype, as far as the registers go.
#define SHARING (WIDTH == 64 ? 4 : 2)
#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes)))
typedef VECTOR(uint16_t, BLOCK) __attribute__((may_alias)) Shorts;
#define least __builtin_elementwise_min
#define most __builtin_elementwise_max

#if defined SAD && !LSUP
// One instruction sums the differences of each 8 bytes into 64 bits. Four such vectors interleave.
typedef VECTOR(uint64_t, WIDTH / 8) Longs;
typedef uint64_t __attribute__((aligned(1), may_alias)) EightBytes;
typedef char Chars __attribute__((vector_size(WIDTH)));
#define GROUPS (ROUND_UP(LENGTH, 8) / 8)
static Chars prototypes[SLOTS / BLOCK][GROUPS][4];

static uint8_t* prototype_byte(int neuron, int index) {
    uint8_t* vector = (uint8_t*)&prototypes[neuron / BLOCK][index / 8][neuron % 4];
    return vector + neuron % BLOCK / 4 * 8 + index % 8;
}

INLINE void measure(int block, const Entry* questions, int n, Shorts* distances) {
    Longs sums[SHARING][4] = {};
#pragma unroll 4
    for (int group = 0; group < GROUPS; group++) EACH(q, n) {
        const Longs bytes = ((const EightBytes*)questions[q].vector)[group];
        EACH(k, 4) sums[q][k] += (Longs)SAD(prototypes[block][group][k], (Chars)bytes);
    }
    EACH(q, n) distances[q] = (Shorts)(sums[q][0] | sums[q][1] << 16 | sums[q][2] << 32 | sums[q][3] << 48);
}
#else
typedef VECTOR(uint8_t, BLOCK) Bytes;
static Bytes prototypes[SLOTS / BLOCK][LENGTH];

static uint8_t* prototype_byte(int neuron, int index) {
    return (uint8_t*)&prototypes[neuron / BLOCK][index] + neuron % BLOCK;
}

INLINE void measure(int block, const Entry* questions, int n, Shorts* distances) {
    Bytes largest[SHARING] = {};
    Shorts sums[SHARING] = {};
    for (int i = 0; i < LENGTH; i++) EACH(q, n) {
        const Bytes ours = prototypes[block][i], theirs = questions[q].vector[i];
        const Bytes gaps = most(ours, theirs) - least(ours, theirs);
        largest[q] = most(largest[q], gaps);
        sums[q] += __builtin_convertvector(gaps, Shorts);
    }
    EACH(q, n) distances[q] = LSUP ? __builtin_convertvector(largest[q], Shorts) : sums[q];
}
#endif

#define field_blocks ((Shorts*)fields)
#define category_blocks ((Shorts*)categories)
#define WHERE(condition) ((Shorts)(condition))

// A bit for each lane that is set.
INLINE uint32_t lanes(Shorts flags) {
    union { VECTOR(_Bool, BLOCK) flags; uint32_t bits; } both = {.bits = 0};
    both.flags = __builtin_convertvector(flags, VECTOR(_Bool, BLOCK));
    return both.bits;
}

// All ones in the lanes of the last block that hold no neuron.
INLINE Shorts spare_lanes(void) {
    Shorts numbers;
    EACH(i, BLOCK) numbers[i] = i;
    return WHERE(numbers > (uint16_t)((count - 1) % BLOCK));
}

INLINE void rank(Entry* question, const Shorts* distances, int blocks) {
    Shorts nearest = NOTHING, nearest_firing = NOTHING, lowest = NOTHING, highest = 0;
    for (int block = 0; block < blocks; block++) {
        const Shorts silent = WHERE(distances[block] >= field_blocks[block]);
        nearest = least(nearest, distances[block]);
        nearest_firing = least(nearest_firing, distances[block] | silent);
        lowest = least(lowest, category_blocks[block] | silent);
        highest = most(highest, category_blocks[block] & ~silent);
    }
    const unsigned top = __builtin_reduce_max(highest);
    const int disputed = DISPUTES && top > __builtin_reduce_min(lowest);
    const uint16_t distance = __builtin_reduce_min(top ? nearest_firing : nearest);

    int best = -1;
    for (int block = 0; block < blocks; block++)
        for (uint32_t tied = lanes(WHERE(distances[block] == distance)); tied; tied &= tied - 1) {
            const int neuron = block * BLOCK + __builtin_ctz(tied);
            if (top && distance >= fields[neuron]) continue;
            if (best < 0 || categories[neuron] < categories[best]) best = neuron;
        }
    answer(question, !top ? UNKNOWN : disputed ? UNCERTAIN : IDENTIFIED, distance, best);
}

INLINE void match_together(Entry* questions, int n) {
    static Shorts distances[SHARING][SLOTS / BLOCK];
    const int blocks = (count + BLOCK - 1) / BLOCK;
    Entry copies[SHARING];  // which no store can alias, so their bytes stay in registers
    EACH(q, n) copies[q] = questions[q];
    for (int block = 0; block < blocks; block++) {
        Shorts found[SHARING];
        measure(block, copies, n, found);
        EACH(q, n) distances[q][block] = found[q];
    }
    for (int q = 0; q < n; q++) {
        distances[q][blocks - 1] |= spare_lanes();
        rank(questions + q, distances[q], blocks);
    }
}

static void match(Entry* questions, int n, int singly) {
    for (; !singly && n >= SHARING; n -= SHARING, questions += SHARING)
        match_together(questions, SHARING);
    for (; n; n--) match_together(questions++, 1);
}

static unsigned teach(const Entry* given, int* known) {
    const Entry lesson = *given;
    const int blocks = (count + BLOCK - 1) / BLOCK;
    Shorts nearest = NOTHING, agreeing = 0;
    for (int block = 0; block < blocks; block++) {
        Shorts distances;
        measure(block, &lesson, 1, &distances);
        if (block == blocks - 1) distances |= spare_lanes();
        nearest = least(nearest, distances);
        const Shorts firing = WHERE(distances < field_blocks[block]);
        const Shorts wrong = firing & WHERE(category_blocks[block] != lesson.category);
        agreeing |= PAPER_RULE ? firing : firing & ~wrong;
        for (uint32_t left = lanes(wrong); left; left &= left - 1)
            shrink(block * BLOCK + __builtin_ctz(left), distances[__builtin_ctz(left)]);
    }
    *known = lanes(agreeing) != 0;
    return __builtin_reduce_min(nearest);
}
