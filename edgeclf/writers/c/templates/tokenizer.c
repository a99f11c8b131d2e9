/* ---- The tokenizer. It streams over the text, so neither a text nor a word can be too long for it. ---- */

typedef struct {
    int32_t *ids;       /* a ring buffer of the last MODEL_LENGTH ids, or the first ones for post-truncation */
    unsigned char *key; /* the pieces of the current n-gram, joined with spaces */
    int next;           /* where the next id goes */
    bool full, truncated;
    int width, pieces; /* the size of the n-grams or 0 for subwords, and the finished pieces in `key` */
    int size, start;   /* the bytes in `key`, and where its unfinished piece starts */
    int piece_sizes[WIDEST_NGRAM];
    uint32_t recent; /* for subwords, the last four bytes of `key`, with the last one lowest */
} token_stream;

INLINE uint32_t little_endian(const unsigned char *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

/* Return a key's id, NO_ID for a word that is dropped, or UNKNOWN_ID. A bucket of the hash table is a run of
 * records: SIZE_BYTES of size, ID_BYTES of id, and the word. The key must be followed by four zeros. */
INLINE int32_t look_up(const unsigned char *key, int size) {
    uint32_t hash = (uint32_t)size;
    for (int i = 0; i < size; i += 4) hash = (hash ^ hash >> 15 ^ little_endian(key + i)) * 0x9E3779B1u;
    const uint32_t bucket = (uint32_t)((uint64_t)hash * BUCKET_COUNT >> 32);
    const unsigned char *record = vocabulary + buckets[bucket], *end = vocabulary + buckets[bucket + 1];
    while (record < end) {
        const int found = (int)(little_endian(record) & (0xFFFFFFFFu >> (32 - 8 * SIZE_BYTES)));
        const int32_t id = (int32_t)(little_endian(record + SIZE_BYTES) & (0xFFFFFFFFu >> (32 - 8 * ID_BYTES)));
        record += SIZE_BYTES + ID_BYTES;
        if (found == size && !memcmp(record, key, (size_t)size)) return id == ID_COUNT ? NO_ID : id;
        record += found;
    }
    return UNKNOWN_ID;
}

/* Return the id of a subword of up to four bytes, which are packed into `key` below bytes of 0xFF. It is in one
 * of two slots. Having no branch, the lookups of a whole word overlap. */
INLINE int32_t look_up_short(uint32_t key) {
    const uint32_t hash = key * 0x9E3779B1u, other_hash = (hash ^ hash >> 15) * 0x85EBCA6Bu;
    const uint32_t first = (uint32_t)((uint64_t)hash * SHORT_SLOTS >> 32), second = (uint32_t)((uint64_t)other_hash * SHORT_SLOTS >> 32);
    const uint32_t in_first = 0u - (short_keys[first] == key), in_second = 0u - (short_keys[second] == key);
    return (int32_t)((short_ids[first] & in_first) | (short_ids[second] & in_second) | ((uint32_t)UNKNOWN_ID & ~(in_first | in_second)));
}

INLINE void put_id(token_stream *s, int32_t id) {
    if (id == NO_ID) return;
    s->truncated = s->full;
    if (s->full && TRUNCATING_POST) return;
    s->ids[s->next++] = id;
    if (s->next == MODEL_LENGTH) s->next = 0, s->full = true;
}

/* For subwords, `key` has a spare byte and then the end of the current word, which starts with a space. */
INLINE bool in_subwords(const token_stream *s) { return WIDEST_SUBWORD > 0 && !s->width; }

/* Return the id of the subword after `mark`. In the vocabulary, a space precedes it. */
INLINE int32_t look_up_long(unsigned char *mark, int bytes) {
    const unsigned char replaced = *mark;
    *mark = ' ', memset(mark + 1 + bytes, 0, 4);
    const int32_t id = look_up(mark, 1 + bytes);
    *mark = replaced;
    return id;
}

/* Add the ids of the character n-grams that end with the key. */
INLINE void put_subwords(token_stream *s) {
    UNROLLED for (size_t i = 0; i < sizeof subword_widths; i++) {
        int mark = s->size - 1, missing = subword_widths[i];
        if (missing <= 4 && !(s->recent & 0x80808080u)) mark -= missing, missing = mark < 0; /* one byte each */
        else for (; missing && mark; mark--) missing -= (s->key[mark] & 0xC0) != 0x80;
        if (missing) continue;
        const int bytes = s->size - 1 - mark;
        put_id(s, bytes <= 4 ? look_up_short(s->recent | (uint32_t)(0xFFFFFFFFull << 8 * bytes)) : look_up_long(s->key + mark, bytes));
    }
}

INLINE void append_to_subwords(token_stream *s, unsigned char byte) {
    if (!s->size) s->key[0] = s->key[1] = ' ', s->size = 2, s->recent = ' ';
    if ((byte & 0xC0) != 0x80) { /* the character before this byte is complete */
        put_subwords(s);
        if (s->size > 8 * WIDEST_SUBWORD) {
            for (int i = 0; i < 4 * WIDEST_SUBWORD; i++) s->key[1 + i] = s->key[s->size - 4 * WIDEST_SUBWORD + i];
            s->size = 1 + 4 * WIDEST_SUBWORD;
        }
    }
    s->key[s->size++] = byte, s->recent = s->recent << 8 | byte;
}

/* Look up the n-gram that the last piece of `key` completes, if any, and start the next piece. */
INLINE void end_piece_of_ngram(token_stream *s) {
    s->piece_sizes[s->pieces++] = s->size - s->start;
    if (s->pieces == s->width) {
        memset(s->key + s->size, 0, 4);
        put_id(s, look_up(s->key, s->size));
        if (s->width == 1) {
            s->size = s->pieces = 0;
            return;
        }
        s->size -= s->piece_sizes[0] + 1, s->pieces--;
        memmove(s->key, s->key + s->piece_sizes[0] + 1, (size_t)s->size);
        memmove(s->piece_sizes, s->piece_sizes + 1, sizeof(int) * (size_t)s->pieces);
    }
    s->key[s->size++] = ' ';
    s->start = s->size;
}

/* Put a replacement in the place of the last piece. Without n-grams, it consists of ids. With them, it is the
 * bytes of its words, with a space after each. */
INLINE void put_replacement(token_stream *s, int number) {
    s->size = s->start;
    for (size_t i = replacement_starts[number]; i < replacement_starts[number + 1]; i++) {
        if (WIDEST_NGRAM == 1) put_id(s, (int32_t)replacements[i]);
        else if (replacements[i] == ' ') end_piece_of_ngram(s);
        else s->key[s->size++] = (unsigned char)replacements[i];
    }
}

INLINE bool is_one_character(const token_stream *s) {
    const unsigned char first = s->key[s->start];
    return s->size - s->start == (first < 0x80 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4);
}

INLINE void end_piece(token_stream *s) {
    if (s->size == s->start) return;
    if (in_subwords(s)) {
        append_to_subwords(s, ' '), put_subwords(s);
        s->size = 0;
        return;
    }
    /* A word that is rewritten has an id above ID_COUNT. With n-grams, a space after it sets its entry apart. */
    int32_t id = NO_ID;
    if (WIDEST_NGRAM == 1 || HAS_REWRITES) {
        if (WIDEST_NGRAM > 1) s->key[s->size] = ' ';
        memset(s->key + s->size + (WIDEST_NGRAM > 1), 0, 4);
        id = WIDEST_NGRAM == 1 ? look_up(s->key, s->size) : look_up(s->key + s->start, s->size - s->start + 1);
    }
    if (HAS_REWRITES && id > ID_COUNT) put_replacement(s, id - ID_COUNT - 1);
    else if (SPLIT_WORDS && is_one_character(s)) s->size = s->start;
    else if (WIDEST_NGRAM == 1) put_id(s, id), s->size = 0;
    else end_piece_of_ngram(s);
}

/* A piece keeps at most PIECE_BYTES, which is already longer than any word of the vocabulary. */
INLINE void append(token_stream *s, unsigned char byte) {
    if (in_subwords(s)) {
        append_to_subwords(s, byte);
        return;
    }
    if (s->size - s->start == PIECE_BYTES) { /* make room, and keep the bytes that may start a separator */
        s->size--;
        if (SEPARATOR_BYTES > 1) memmove(s->key + s->size + 1 - SEPARATOR_BYTES, s->key + s->size + 2 - SEPARATOR_BYTES, SEPARATOR_BYTES - 1u);
    }
    s->key[s->size++] = byte;
}

/* Take one byte of the text after lower-casing and filtering, and split there if the settings say so. */
INLINE void put_byte(token_stream *s, unsigned char byte) {
    if (SPLIT_CHARACTERS && (byte & 0xC0) != 0x80) end_piece(s);
    if (byte == ' ' ? SPLIT_WHITESPACE || in_subwords(s) : SPLIT_WHITESPACE && byte >= '\t' && byte <= '\r') end_piece(s);
    else append(s, byte);
    if (SEPARATOR_BYTES > 0 && s->size - s->start >= SEPARATOR_BYTES && !memcmp(s->key + s->size - SEPARATOR_BYTES, separator, sizeof separator - 1)) {
        s->size -= SEPARATOR_BYTES;
        end_piece(s);
    }
}

static void put_character(token_stream *s, uint32_t code) {
    unsigned char encoded[4];
    const unsigned char *bytes = encoded;
    int count = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    const int rank = rank_in(changed_characters, CHANGED_COUNT, code);
    if (rank && changed_characters[rank - 1] == code) {
        bytes = changes + change_starts[rank - 1];
        count = (int)(change_starts[rank] - change_starts[rank - 1]);
    } else if (SPLIT_WORDS && !CLASS_OF(word_characters, (int32_t)code)) {
        encoded[0] = ' ', count = 1;
    } else {
        for (int i = count - 1; i; i--, code >>= 6) encoded[i] = (unsigned char)(0x80 | (code & 0x3F));
        encoded[0] = (unsigned char)(count == 1 ? code : 0xF00u >> count | code);
    }
    for (int i = 0; i < count; i++) put_byte(s, bytes[i]);
}

/* Take one byte of the text by its shortcut, and return false if it has none. */
INLINE bool put_ascii(token_stream *s, unsigned char byte) {
    const unsigned char action = byte_actions[byte];
    if (action < 0x80) {
        if (SPLIT_CHARACTERS) end_piece(s);
        append(s, action);
    } else if (action == SPLIT_HERE) {
        end_piece(s);
    }
    return action <= DELETE_BYTE;
}

/* Add the ids of the text's n-grams of one width. */
static void put_ngrams(token_stream *stream, utf8_text text) {
    token_stream local = *stream; /* a copy that the compiler can keep in registers */
#ifdef LAST_STAGE
    LAST_STAGE cleaned;
    memset(&cleaned, 0, sizeof cleaned);
    memcpy(&cleaned, &text, sizeof text); /* each stage starts with the one before it */
    for (int32_t code; (code = NEXT_CLEANED(&cleaned)) != END && !(TRUNCATING_POST && local.truncated);) {
        if (code < 0x80 && put_ascii(&local, (unsigned char)code)) continue;
#else
    while (text.at < text.end && !(TRUNCATING_POST && local.truncated)) {
        if (put_ascii(&local, *text.at)) {
            text.at++;
            continue;
        }
        const int32_t code = next_of_utf8_text(&text);
#endif
        *stream = local;
        put_character(stream, (uint32_t)code);
        local = *stream;
    }
    end_piece(&local);
    *stream = local;
}

static void reverse_ids(int32_t *ids, int count) {
    for (int low = 0, high = count - 1; low < high; low++, high--) {
        const int32_t id = ids[low];
        ids[low] = ids[high], ids[high] = id;
    }
}

/* Write the text's ids to the start of the workspace's ids, and return their number. */
static int tokenize(model_workspace *workspace, const char *utf8, size_t bytes, bool *truncated) {
    token_stream s;
    memset(&s, 0, sizeof s);
    s.ids = workspace->ids, s.key = workspace->key;
    put_id(&s, START_ID);
    for (size_t i = 0; bytes && i < sizeof ngram_widths + (WIDEST_SUBWORD > 0); i++) {
        s.width = i < sizeof ngram_widths ? ngram_widths[i] : 0, s.size = s.start = s.pieces = 0;
        const utf8_text text = {(const unsigned char *)utf8, (const unsigned char *)utf8 + bytes};
        put_ngrams(&s, text);
    }
    if (s.full && s.next) { /* rotate the ring buffer, so that its oldest id comes first */
        reverse_ids(s.ids, s.next), reverse_ids(s.ids + s.next, MODEL_LENGTH - s.next);
        reverse_ids(s.ids, MODEL_LENGTH);
    }
    *truncated = s.truncated;
    return s.full ? MODEL_LENGTH : s.next;
}
