/* A libFuzzer target. Any bytes must be safe, and the answer must not depend on what the workspace held. */

#include <stdlib.h>
#include <string.h>

#include "model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static model_workspace used, filled;
    model_result first, second;
    memset(&filled, 0xFF, sizeof filled);
    model_predict(&used, (const char *)data, size, &first);
    model_predict(&filled, (const char *)data, size, &second);
    if (memcmp(used.ids, filled.ids, sizeof used.ids) || memcmp(first.scores, second.scores, sizeof first.scores)) abort();
    return 0;
}
