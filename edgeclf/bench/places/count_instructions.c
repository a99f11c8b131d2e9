/* A QEMU plugin that counts each guest thread's instructions.
 *
 * To read its count, the guest calls pread() on any file at COUNTER_OFFSET. The plugin writes the count to
 * that offset just before the call runs. Distributions do not ship qemu-plugin.h, so the few functions that
 * are needed are declared here.
 */
#define _FILE_OFFSET_BITS 64
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

enum { AARCH64_PREAD = 67, NO_REGISTERS = 0 };

int qemu_plugin_version = API_VERSION;

/* From version 7 on (QEMU 11.1), a callback gets no plugin id first, and is registered with a pointer that it
 * gets last. A callback may leave out its last parameters, and an earlier QEMU ignores the extra argument. */
#if API_VERSION >= 7
#define AFTER_PLUGIN_ID(...) __VA_ARGS__
#else
#define AFTER_PLUGIN_ID(...) uint64_t plugin, __VA_ARGS__
#endif

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*callback)(AFTER_PLUGIN_ID(void *)), void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*callback)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(
    uint64_t plugin, void (*callback)(AFTER_PLUGIN_ID(unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t)), void *data);
size_t qemu_plugin_tb_n_insns(const void *block);

static __thread uint64_t count;

static void on_block(unsigned cpu, void *size) { count += (uintptr_t)size; }

static void on_translation(AFTER_PLUGIN_ID(void *block)) {
    void *size = (void *)(uintptr_t)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, NO_REGISTERS, size);
}

static void on_syscall(
    AFTER_PLUGIN_ID(unsigned cpu, int64_t number, uint64_t file, uint64_t buffer, uint64_t size, uint64_t offset)) {
    if (number == AARCH64_PREAD && offset == COUNTER_OFFSET && pwrite((int)file, &count, sizeof count, offset) < 0)
        _exit(1);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation, NULL);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall, NULL);
    return 0;
}
