/* Drops the stop words, and joins the other words with single spaces. The stop words are a trie, in which
 * edge i leads to node i + 1. */
typedef struct {
    ${source} source;
    int32_t first_of_word;
    bool started, in_word, after_space;
} ${stage};

INLINE bool ends_word_in_${stage}(int32_t code) { return code == END || CLASS_OF(${whitespace}, code); }

/* If the word that starts with `code` is a stop word, consume it and return true. */
static bool skip_in_${stage}(${stage} *s, int32_t code) {
    ${source} ahead = s->source;
    int node = 0;
    for (; !ends_word_in_${stage}(code); code = next_of_${source}(&ahead))
        if (!(node = child_in(${edges}, (int)${first_edges}[node], (int)${first_edges}[node + 1], code))) return false;
    if (${is_word}[node]) s->source = ahead;
    return ${is_word}[node];
}

static int32_t next_of_${stage}(${stage} *s) {
    if (s->after_space) return s->after_space = false, s->first_of_word;
    for (int32_t code; (code = next_of_${source}(&s->source)) != END;) {
        if (ends_word_in_${stage}(code)) s->in_word = false;
        else if (s->in_word) return code;
        else if (!skip_in_${stage}(s, code)) {
            s->after_space = s->started, s->started = s->in_word = true, s->first_of_word = code;
            return s->after_space ? ' ' : code;
        }
    }
    return END;
}
