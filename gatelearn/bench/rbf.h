// What the two C rivals share: the host's requests, and the ZISC decision to commit.
// The compiler is given LENGTH, CAPACITY, LSUP, DISPUTES, PAPER_RULE, MIN_FIELD and MAX_FIELD.
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;

enum { UNKNOWN, IDENTIFIED, UNCERTAIN };
enum { LOAD, SAVE, MATCH, MATCH_SINGLY, LEARN };
#define NOTHING 0xFFFF
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

// A neuron, a lesson, or a question with room for its answer. Zeros pad the vector.
typedef struct {
    uint8_t vector[ROUND_UP(LENGTH, 8)];
    uint16_t field, category, degenerate, status, distance, neuron;
} Entry;

// A neuron fires below its field. Spare ones round the arrays up to whole vectors.
#define SLOTS ROUND_UP(CAPACITY, 32)
static _Alignas(64) uint16_t fields[SLOTS], categories[SLOTS];
static uint8_t degenerate[SLOTS];
static int count;

// Each rival lays out the prototypes as suits it.
static uint8_t* prototype_byte(int neuron, int index);
static void match(Entry* questions, int n, int singly);
// Shrinks the neurons that fire wrongly. Returns the least distance, if under MAX_FIELD.
static unsigned teach(const Entry* lesson, int* known);

INLINE void shrink(int neuron, unsigned distance) {
    fields[neuron] = MIN(fields[neuron], MAX(distance, MIN_FIELD));
    degenerate[neuron] |= distance <= MIN_FIELD;
}

INLINE void answer(Entry* question, int status, unsigned distance, int neuron) {
    question->status = status;
    question->distance = distance;
    question->neuron = neuron;
    question->category = categories[neuron];
    question->degenerate = degenerate[neuron];
}

static void commit(const Entry* neuron, unsigned field, int is_degenerate) {
    for (int i = 0; i < LENGTH; i++) *prototype_byte(count, i) = neuron->vector[i];
    fields[count] = field;
    categories[count] = neuron->category;
    degenerate[count++] = is_degenerate;
}

// Returns the number of neurons.
int serve(int request, Entry* entries, int n) {
    switch (request) {
    case LOAD:
        count = 0;
        for (Entry* e = entries; e < entries + n; e++) commit(e, e->field, e->degenerate);
        for (volatile uint16_t* spare = fields + n; spare < fields + SLOTS; spare++) *spare = 0;
        break;
    case SAVE:
        for (int neuron = 0; neuron < count; neuron++) {
            Entry* e = entries + neuron;
            for (int i = 0; i < LENGTH; i++) e->vector[i] = *prototype_byte(neuron, i);
            answer(e, UNKNOWN, 0, neuron);
            e->field = fields[neuron];
        }
        break;
    case LEARN:
        for (Entry* e = entries; e < entries + n && count < CAPACITY; e++) {
            int known = 0;
            const unsigned nearest = teach(e, &known);
            if (!known) commit(e, MAX(MIN(nearest, MAX_FIELD), MIN_FIELD), 0);
        }
        break;
    default:
        match(entries, n, request == MATCH_SINGLY);
    }
    return count;
}
