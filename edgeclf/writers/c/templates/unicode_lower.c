typedef struct {
    ${source} source;
    bool after_cased, dot_follows;
} ${stage};

/* Lower-case as Python's str.lower does. */
static int32_t next_of_${stage}(${stage} *s) {
    enum { UNCASED, CASED, CASE_IGNORABLE };
    if (s->dot_follows) return s->dot_follows = false, 0x307;
    const int32_t code = next_of_${source}(&s->source);
    if (code == END) return END;
    const bool after_cased = s->after_cased;
    int kind = CLASS_OF(${case_classes}, code);
    if (kind != CASE_IGNORABLE) s->after_cased = kind == CASED;
    if (code < 0x80) return code >= 'A' && code <= 'Z' ? code + 32 : code;
    if (code == 0x130) return s->dot_follows = true, 'i'; /* the only letter that becomes two */
    if (code == 0x3A3 && after_cased) {                   /* sigma has its own form at the end of a word */
        ${source} ahead = s->source;
        do {
            const int32_t next = next_of_${source}(&ahead);
            kind = next == END ? (int)UNCASED : CLASS_OF(${case_classes}, next);
        } while (kind == CASE_IGNORABLE);
        if (kind == UNCASED) return 0x3C2;
    }
    const int rank = rank_in(${capitals}, COUNT_OF(${capitals}), (uint32_t)code);
    return rank && ${capitals}[rank - 1] == (uint32_t)code ? (int32_t)${small_letters}[rank - 1] : code;
}
