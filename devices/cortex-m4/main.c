/* Runs the model's self-check and classifies one text, with no operating system and no heap. It prints through
 * semihosting, which QEMU and debug probes provide. */

#include <string.h>

#include "model.h"

#ifndef TEXT
#define TEXT "A fine film."
#endif

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[]; /* from the linker */

static model_workspace workspace;

static void semihost(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) { semihost(0x04, (uintptr_t)text); }

static void stop(bool succeeded) {
    for (;;) semihost(0x18, succeeded ? 0x20026 : 0x20023);
}

/* This must stay a function of its own, so that no float instruction runs before the FPU is on. */
__attribute__((noinline)) static void run(void) {
    if (model_self_check(&workspace)) print("self-check: FAILED\n"), stop(false);
    print("self-check: passed\n");
    model_result result;
    model_predict(&workspace, TEXT, strlen(TEXT), &result);
    print(result.label < 0 ? "no label" : model_labels[result.label]), print("\n");
    stop(true);
}

void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: turn the FPU on */
    __asm__ volatile("dsb\n isb");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    run();
}

static void fault(void) { print("fault\n"), stop(false); }

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void); /* reset, NMI and hard fault */
} vectors = {stack_top, {reset, fault, fault}};
