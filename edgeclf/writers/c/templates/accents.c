typedef struct {
    ${source} source;
    int at, end;          /* the rest of the current character's decomposition */
    int32_t vowel, final; /* the rest of a Hangul syllable */
} ${stage};

/* Decompose each character as NFKD does, and leave out the combining marks or else all that is not ASCII. */
static int32_t next_of_${stage}(${stage} *s) {
    enum { ASCII_ONLY = ${ascii_only} };
    int32_t code = s->vowel;
    if (code) return s->vowel = s->final, s->final = 0, code;
    while (s->at == s->end) {
        if ((code = next_of_${source}(&s->source)) < 0x80) return code;
        if (!ASCII_ONLY && code >= 0xAC00 && code <= 0xD7A3) {
            code -= 0xAC00;
            s->vowel = 0x1161 + code / 28 % 21, s->final = code % 28 ? 0x11A7 + code % 28 : 0;
            return 0x1100 + code / 28 / 21;
        }
        const int rank = rank_in(${composed}, COUNT_OF(${composed}), (uint32_t)code);
        if (rank && ${composed}[rank - 1] == (uint32_t)code) s->at = (int)${starts}[rank - 1], s->end = (int)${starts}[rank];
        else if (!ASCII_ONLY) return code;
    }
    return (int32_t)${decomposed}[s->at++];
}
