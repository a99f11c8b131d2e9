# make run MODEL=path/to/bundle/c OUT=folder
# It needs clang, lld, qemu-system-arm and newlib. On Debian, newlib is in libnewlib-arm-none-eabi.
MODEL ?= bundle/c
OUT ?= .
NEWLIB ?= /usr/lib/arm-none-eabi
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
FLAGS := --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O3 -Wall -Wextra -Werror -isystem $(NEWLIB)/include
LIBRARIES := -nostdlib -L$(NEWLIB)/lib/thumb/v7e-m+fp/hard -lm -lc_nano

$(OUT)/classify.elf: $(HERE)main.c $(MODEL)/model.c $(HERE)mps2-an386.ld
	clang $(FLAGS) $(CFLAGS) -I $(MODEL) $(filter %.c,$^) -fuse-ld=lld -T $(filter %.ld,$^) $(LIBRARIES) -o $@

.PHONY: run
run: $(OUT)/classify.elf
	qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none -semihosting -kernel $<
