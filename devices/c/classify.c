/* Classifies each line of standard input, and prints its labels and score. With --all, it prints the score of
 * every label instead.
 *
 *     cc -O3 -march=native -I bundle/c classify.c bundle/c/model.c -lm -o classify
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static model_workspace workspace;

static void answer(const char *text, size_t bytes, bool all_scores) {
    model_result result;
    if (bytes && text[bytes - 1] == '\r') bytes--;
    model_predict(&workspace, text, bytes, &result);
    if (all_scores || MODEL_IS_REGRESSION) {
        for (int i = 0; i < MODEL_LABEL_COUNT; i++) printf(i ? "\t%.9g" : "%.9g", (double)result.scores[i]);
    } else {
        fputs(result.label < 0 ? "(none)" : model_labels[result.label], stdout);
        for (int i = 0; i < MODEL_LABEL_COUNT; i++)
            if (i != result.label && model_has_label(&result, i)) printf(",%s", model_labels[i]);
        printf("\t%.4f%s", (double)result.score, result.no_known_words ? "\tno known words" : "");
    }
    putchar('\n');
    fflush(stdout); /* a pipe may wait for this answer before it sends the next line */
}

int main(int argc, char **argv) {
    const bool all_scores = argc == 2 && !strcmp(argv[1], "--all");
    if (argc > 1 && !all_scores) return fputs("Usage: classify [--all] < texts\n", stderr), 2;
    if (!MODEL_HAS_TOKENIZER) return fputs("This model was exported without a tokenizer, so it takes only token ids.\n", stderr), 2;
    if (model_self_check(&workspace)) return fputs("This build fails the model's self-check.\n", stderr), 1;

    char *line = NULL;
    size_t bytes = 0, room = 0;
    for (int byte; (byte = getchar()) != EOF;) {
        if (byte == '\n') {
            answer(line, bytes, all_scores);
            bytes = 0;
            continue;
        }
        if (bytes == room && !(line = (char *)realloc(line, room = 2 * room + 4096))) return fputs("Out of memory.\n", stderr), 2;
        line[bytes++] = (char)byte;
    }
    if (bytes) answer(line, bytes, all_scores);
    free(line);
    return 0;
}
