/* ---- The functions of model.h ---- */

typedef char workspace_has_its_stated_size[sizeof(model_workspace) == MODEL_WORKSPACE_BYTES ? 1 : -1];

static void no_answer(model_result *result) {
    memset(result, 0, sizeof *result);
    result->label = -1;
}

INLINE bool reaches_threshold(const model_result *result, int label) {
    return !result->no_known_words && result->scores[label] >= thresholds[IS_MULTI_LABEL ? label : 0];
}

/* Pad the first `count` ids of the workspace, and classify them. */
static void classify(model_workspace *workspace, int count, model_result *result) {
    int32_t *ids = workspace->ids;
    int known = 0;
    while (known < count && (!ids[known] || ids[known] == UNKNOWN_ID || ids[known] == START_ID)) known++;
    result->no_known_words = known == count;
    if (count < MODEL_LENGTH) {
        if (!PADDING_POST) memmove(ids + MODEL_LENGTH - count, ids, sizeof *ids * (size_t)count);
        memset(ids + (PADDING_POST ? count : 0), 0, sizeof *ids * (size_t)(MODEL_LENGTH - count));
    }
    /* The workspace itself may lie anywhere, but vectors load faster from the start of a cache line. */
    float *floats = workspace->floats + (0 - (uintptr_t)workspace->floats) % 64 / sizeof(float);
    const float *scores = run_network(ids, floats, workspace->ints);
    memcpy(result->scores, scores, sizeof result->scores);
    int highest = 0, best = -1;
    for (int i = 0; i < MODEL_LABEL_COUNT; i++) {
        if (scores[i] > scores[highest]) highest = i;
        if (HAS_THRESHOLDS && reaches_threshold(result, i) && (best < 0 || scores[i] > scores[best])) best = i;
    }
    result->label = HAS_THRESHOLDS || MODEL_IS_REGRESSION ? best : highest;
    result->score = scores[best < 0 ? highest : best];
}

bool model_has_label(const model_result *result, int label) {
    if (label < 0 || label >= MODEL_LABEL_COUNT || result->label < 0) return false;
    return IS_MULTI_LABEL ? reaches_threshold(result, label) : label == result->label;
}

void model_predict(model_workspace *workspace, const char *utf8, size_t bytes, model_result *result) {
#if MODEL_HAS_TOKENIZER
    classify(workspace, tokenize(workspace, utf8, bytes, &result->truncated), result);
#else
    (void)workspace, (void)utf8, (void)bytes;
    no_answer(result);
#endif
}

int model_predict_ids(model_workspace *workspace, const int32_t *ids, size_t count, model_result *result) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) highest = (uint32_t)ids[i] > highest ? (uint32_t)ids[i] : highest;
    for (size_t i = 0; highest >= ID_COUNT; i++)
        if ((uint32_t)ids[i] >= ID_COUNT) return no_answer(result), (int)ids[i];
    const size_t kept = count < MODEL_LENGTH ? count : MODEL_LENGTH;
    result->truncated = false;
    for (size_t i = kept; i < count; i++) result->truncated |= ids[TRUNCATING_POST ? i : i - kept] != 0;
    if (kept) memcpy(workspace->ids, ids + (TRUNCATING_POST ? 0 : count - kept), sizeof *ids * kept);
    classify(workspace, (int)kept, result);
    return 0;
}

int model_self_check(model_workspace *workspace) {
    model_result result;
    for (int example = 0; example < EXAMPLE_COUNT; example++) {
        const size_t start = example_starts[example], size = example_starts[example + 1] - start;
#if MODEL_HAS_TOKENIZER
        model_predict(workspace, (const char *)examples + start, size, &result);
#else
        model_predict_ids(workspace, examples + start, size, &result);
#endif
        uint32_t checksum = 0;
        for (int i = 0; i < MODEL_LENGTH; i++) checksum += (uint32_t)workspace->ids[i] * (2u * (uint32_t)i + 1);
        if (checksum != example_checksums[example]) return example + 1;
        for (int i = 0; i < MODEL_LABEL_COUNT; i++)
            if (!(fabsf(result.scores[i] - example_scores[example * MODEL_LABEL_COUNT + i]) <= TOLERANCE)) return example + 1;
    }
    return 0;
}
