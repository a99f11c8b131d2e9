/* A cleaning rule, as a deterministic automaton. State 0 is failure, and state 1 is the start.
 *
 * An attempt that reads on and then fails leaves its state in `doomed`, which advances with the text. A later
 * attempt that meets a doomed state stops there. So no character is read more often than there are states. */
typedef struct {
    ${source} source;
    int32_t queue[${queue}]; /* characters that were read ahead */
    uint32_t doomed[${words}];
    int queued, to_insert;
} ${stage};

/* Advance `state` and the doomed states by one character. Return the new state, or 0 if it is doomed. */
INLINE int advance_${stage}(int state, uint32_t *doomed, int32_t code) {
    const int kind = CLASS_OF(${classes}, code);
    uint32_t advanced[${words}] = {0};
    for (int word = 0; word < ${words}; word++)
        for (uint32_t bits = doomed[word], other = 32u * (uint32_t)word; bits; bits >>= 1, other++) {
            const int next = bits & 1 ? ${transitions}[other * ${class_count} + (uint32_t)kind] : 0;
            if (next) advanced[next / 32] |= (uint32_t)1 << next % 32;
        }
    memcpy(doomed, advanced, sizeof advanced);
    state = ${transitions}[state * ${class_count} + kind];
    return doomed[state / 32] >> state % 32 & 1 ? 0 : state;
}

INLINE void drop_from_${stage}(${stage} *s, int count) {
    s->queued -= count;
    for (int i = 0; i < s->queued && i + count < ${queue}; i++) s->queue[i] = s->queue[i + count];
}

/* Continue an attempt whose first character led to `state`. Consume the match, and return whether there is one. */
static bool match_${stage}(${stage} *s, int state) {
    ${source} beyond_queue = s->source;
    uint32_t doomed[${words}];
    memcpy(doomed, s->doomed, sizeof doomed);
    int ahead = 0, last_consumed = state;
    bool matched = false;
    while (state) {
        if (${accepting}[state]) {
            if (ahead > ${queue}) s->source = beyond_queue, s->queued = 0;
            else drop_from_${stage}(s, ahead);
            memcpy(s->doomed, doomed, sizeof doomed);
            ahead = 0, last_consumed = state, matched = true;
        }
        int32_t code;
        if (ahead < ${queue}) {
            if (ahead == s->queued) s->queue[s->queued++] = next_of_${source}(&s->source);
            code = s->queue[ahead++];
        } else {
            if (ahead == ${queue}) beyond_queue = s->source, ahead++;
            code = next_of_${source}(&beyond_queue);
        }
        state = code == END ? 0 : advance_${stage}(state, doomed, code);
    }
    s->doomed[last_consumed / 32] |= (uint32_t)1 << last_consumed % 32;
    return matched;
}

static int32_t next_of_${stage}(${stage} *s) {
    while (!s->to_insert) {
        const int32_t code = s->queued ? s->queue[0] : next_of_${source}(&s->source);
        if (code == END) return END;
        if (s->queued) drop_from_${stage}(s, 1);
        const int state = advance_${stage}(1, s->doomed, code);
        if (!state || !match_${stage}(s, state)) return code;
        s->to_insert = ${replacement_size};
    }
    return (int32_t)${replacement}[${replacement_size} - s->to_insert--];
}
