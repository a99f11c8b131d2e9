/* Puts spaces around the longest word that starts at each position, and around each unmatched run of a script
 * without spaces. The words are a trie, in which edge i leads to node i + 1. */
typedef struct {
    ${source} source;
    int32_t held; /* the character that follows an inserted space */
    int rest_of_word, kind;
    bool after_space;
} ${stage};

/* Return the number of characters of the longest word that starts with `code`, or 0. */
static int match_${stage}(const ${stage} *s, int32_t code) {
    ${source} ahead = s->source;
    int longest = 0;
    for (int node = 0, size = 1; (node = child_in(${edges}, (int)${first_edges}[node], (int)${first_edges}[node + 1], code)); size++) {
        if (${is_word}[node]) longest = size;
        code = next_of_${source}(&ahead);
    }
    return longest;
}

static int32_t next_of_${stage}(${stage} *s) {
    enum { SPACED_SCRIPT, UNSPACED_SCRIPT, WORD };
    if (s->after_space) return s->after_space = false, s->held;
    const int32_t code = next_of_${source}(&s->source);
    if (code == END) return END;
    if (s->rest_of_word) return s->rest_of_word--, code;
    const int size = match_${stage}(s, code), kind = size ? (int)WORD : CLASS_OF(${unspaced}, code);
    s->after_space = size || kind != s->kind;
    s->held = code, s->kind = kind, s->rest_of_word = size ? size - 1 : 0;
    return s->after_space ? ' ' : code;
}
