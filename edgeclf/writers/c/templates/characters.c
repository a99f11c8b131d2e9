/* ---- Reading characters ----
 *
 * A text passes through a chain of stages, such as lower-casing and cleaning rules. Each is a struct that
 * holds the stage before it, and a function that returns its next code point or END. To look ahead, a stage
 * reads from a copy of the one before it, so no stage needs memory that grows with the text. */

enum { END = -1 };

typedef struct {
    const unsigned char *at, *end;
} utf8_text;

/* Each invalid sequence gives U+FFFD, as in Python's errors="replace". Encoded surrogates pass, since a
 * Python string may hold them. */
INLINE int32_t next_of_utf8_text(utf8_text *text) {
    if (text->at == text->end) return END;
    int32_t code = *text->at++;
    if (code < 0x80) return code;
    if (code < 0xC2 || code > 0xF4) return 0xFFFD;
    int more = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    int low = code == 0xE0 ? 0xA0 : code == 0xF0 ? 0x90 : 0x80, high = code == 0xF4 ? 0x8F : 0xBF;
    for (code &= 0x3F >> more; more; more--, low = 0x80, high = 0xBF) {
        if (text->at == text->end || *text->at < low || *text->at > high) return 0xFFFD;
        code = code << 6 | (*text->at++ & 0x3F);
    }
    return code;
}

/* Return the number of entries in a sorted table that are at most `value`. */
INLINE int rank_in(const uint32_t *table, int count, uint32_t value) {
    int low = 0;
    while (low < count) {
        int middle = (low + count) / 2;
        if (table[middle] <= value) low = middle + 1;
        else count = middle;
    }
    return low;
}

/* Return the node of a trie that `code` leads to by one of the edges from `first` up to `end`, or 0. */
INLINE int child_in(const uint32_t *edges, int first, int end, int32_t code) {
    const int node = first + rank_in(edges + first, end - first, (uint32_t)code);
    return node > first && edges[node - 1] == (uint32_t)code ? node : 0;
}

/* Return a character's class. `table` has the class of each ASCII character. Then, for each run of other
 * characters in one class, it has the first code point, shifted left by 8 bits, with the class in those bits. */
INLINE int class_in(const uint32_t *table, int count, int32_t code) {
    if (code < 0x80) return (int)table[code];
    return (int)(table[0x7F + rank_in(table + 0x80, count - 0x80, (uint32_t)code << 8 | 0xFF)] & 0xFF);
}

#define COUNT_OF(array) ((int)(sizeof array / sizeof *array))
#define CLASS_OF(table, code) class_in(table, COUNT_OF(table), code)
