/* The functions that classifier.js calls. They keep the layout of the model's structs out of JavaScript. */

#include <stdlib.h>
#include <string.h>

#include "model.h"

#define EXPORT(name) __attribute__((export_name(#name))) name

static model_workspace workspace;
static model_result result;
static char *text;

/* Return room for a text, or NULL if there is not enough memory. */
char *EXPORT(text_buffer)(size_t bytes) {
    free(text);
    return text = malloc(bytes + 1);
}

int EXPORT(predict)(size_t bytes) {
    model_predict(&workspace, text, bytes, &result);
    return result.label;
}

float EXPORT(best_score)(void) { return result.score; }
float EXPORT(score)(int label) { return result.scores[label]; }
bool EXPORT(truncated)(void) { return result.truncated; }
bool EXPORT(no_known_words)(void) { return result.no_known_words; }
int EXPORT(label_count)(void) { return MODEL_LABEL_COUNT; }
const char *EXPORT(label_name)(int label) { return model_labels[label]; }
size_t EXPORT(label_bytes)(int label) { return strlen(model_labels[label]); }
int EXPORT(self_check)(void) { return model_self_check(&workspace); }
bool EXPORT(has_label)(int label) { return model_has_label(&result, label); }
bool EXPORT(has_tokenizer)(void) { return MODEL_HAS_TOKENIZER; }
bool EXPORT(is_regression)(void) { return MODEL_IS_REGRESSION; }
