// The array on a 32-bit RISC-V core with no vector or minimum instructions.
#include "rbf.h"

// A distance is given up once it is too far to matter, which is checked after each run of bytes.
// The runs of the head are unrolled, as far as the instruction cache allows. Later ones are double.
#define RUN 4
#define HEAD MIN(LENGTH, 32)
static uint8_t prototypes[SLOTS][LENGTH];

static uint8_t* prototype_byte(int neuron, int index) { return &prototypes[neuron][index]; }

// Looking up |p - q| takes two instructions, and computing it takes four.
#define GAP(d) (uint8_t) MAX(d, -(d))
#define GAPS_4(d) GAP(d), GAP(d + 1), GAP(d + 2), GAP(d + 3)
#define GAPS_16(d) GAPS_4(d), GAPS_4(d + 4), GAPS_4(d + 8), GAPS_4(d + 12)
#define GAPS_64(d) GAPS_16(d), GAPS_16(d + 16), GAPS_16(d + 32), GAPS_16(d + 48)
#define GAPS_256(d) GAPS_64(d), GAPS_64(d + 64), GAPS_64(d + 128), GAPS_64(d + 192)
static const uint8_t gaps[] = {GAPS_256(-255), GAPS_256(1)};
typedef const uint8_t* Query[LENGTH];

INLINE void prepare(Query query, const Entry* entry) {
#pragma unroll 32
    for (int i = 0; i < LENGTH; i++) {
        const uint8_t* from_this_byte = gaps + 255 - entry->vector[i];
        __asm__("" : "+r"(from_this_byte));  // or the compiler puts this sum off to the inner loop
        query[i] = from_this_byte;
    }
}

// All the loads of a kind go together, since an instruction that uses a load at once must wait.
INLINE unsigned add_run(unsigned distance, const uint8_t* const* query, const uint8_t* bytes, int n) {
    const uint8_t* places[2 * RUN];
    unsigned values[2 * RUN];
    EACH(i, n) values[i] = bytes[i];
    EACH(i, n) places[i] = query[i] + values[i];
    EACH(i, n) __asm__ volatile("" : "+r"(places[i]));
    EACH(i, n) values[i] = *places[i];
    EACH(i, n) distance = LSUP ? MAX(distance, values[i]) : distance + values[i];
    return distance;
}

// The distance, or some number from `bound` up if the distance is no less.
INLINE unsigned measure(const Query query, int neuron, unsigned bound) {
    const uint8_t* bytes = prototypes[neuron];
    unsigned distance = 0;
    int i = 0;
#pragma unroll
    for (; i + RUN <= HEAD; i += RUN)
        if ((distance = add_run(distance, query + i, bytes + i, RUN)) >= bound) return distance;
#pragma unroll 4
    for (; i + 2 * RUN <= LENGTH; i += 2 * RUN)
        if ((distance = add_run(distance, query + i, bytes + i, 2 * RUN)) >= bound) return distance;
    return add_run(distance, query + i, bytes + i, LENGTH - i);
}

static void match(Entry* questions, int n, int singly) {
    for (Entry* question = questions; question < questions + n; question++) {
        Query query;
        prepare(query, question);
        // Silent neurons matter only under `hope`, and firing ones only under `need`.
        unsigned nearest = NOTHING, hope = NOTHING, need = NOTHING;
        int best = 0, status = UNKNOWN;
        for (int neuron = 0, neurons = count; neuron < neurons; neuron++) {
            const unsigned field = fields[neuron], bound = MAX(MIN(field, need), hope);
            const unsigned distance = measure(query, neuron, bound);
            if (distance >= bound) continue;

            const int first_to_fire = distance < field && status == UNKNOWN;
            if (first_to_fire)
                status = IDENTIFIED;
            else if (DISPUTES && distance < field && categories[neuron] != categories[best])
                status = UNCERTAIN;
            if (first_to_fire || distance < nearest ||
                (distance == nearest && categories[neuron] < categories[best]))
                best = neuron, nearest = distance;
            hope = status == UNKNOWN ? nearest + 1 : 0;
            if (status == (DISPUTES ? UNCERTAIN : IDENTIFIED)) need = nearest + 1;
        }
        answer(question, status, nearest, best);
    }
}

static unsigned teach(const Entry* lesson, int* known) {
    Query query;
    prepare(query, lesson);
    unsigned nearest = MAX_FIELD;
    for (int neuron = 0, neurons = count; neuron < neurons; neuron++) {
        const unsigned field = fields[neuron], bound = MAX(field, nearest);
        const unsigned distance = measure(query, neuron, bound);
        if (distance >= bound) continue;
        nearest = MIN(nearest, distance);
        if (distance >= field) continue;
        const int wrong = categories[neuron] != lesson->category;
        if (wrong) shrink(neuron, distance);
        if (PAPER_RULE || !wrong) *known = 1, nearest = 0;  // no neuron will need it for a field
    }
    return nearest;
}

// From reset: serve the request that the host left in the mailbox, between two stores to the
// address where the simulation reads its clock.
__attribute__((naked, section(".start"))) void _start(void) {
    __asm__("li sp, %0; lw a0, 0(sp); addi a1, sp, 32; lw a2, 4(sp); li s0, 0x80000000\n"
            "sw zero, 0(s0); call serve; sw a0, 0(sp); sw zero, 0(s0); 1: j 1b" ::"i"(MAILBOX));
}
