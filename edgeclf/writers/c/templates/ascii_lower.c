typedef struct {
    ${source} source;
} ${stage};

INLINE int32_t next_of_${stage}(${stage} *s) {
    const int32_t code = next_of_${source}(&s->source);
    return code >= 'A' && code <= 'Z' ? code + 32 : code;
}
