// SPDX-License-Identifier: MIT
/* A tiny translator: it turns guest code into a list of operations once, and runs that twice. */
#include <stdint.h>
#include <stdlib.h>

typedef struct CPUState {
	int cpu_index;
	uint64_t registers[2]; /* the CPU's own address, and the guest's accumulator */
} CPUState;

/* A value of running code is a register's number. */
typedef int TCGv, TCGv_i32, TCGv_env;
enum {
	ENV,
	ACCUMULATOR
};

struct operand {
	int is_register;
	uint64_t value;
};

typedef void helper_fn(uint64_t, uint64_t, uint64_t);

static struct operation {
	helper_fn *helper; /* or NULL, to add the first operand to the accumulator */
	struct operand operands[3];
} block[16];
static int block_length;

static void emit(struct operation operation)
{
	block[block_length++] = operation;
}

#define KTRACE_TCG_CALL(helper, count, ...) emit((struct operation){ helper, { __VA_ARGS__ } })
#define KTRACE_TCG_VALUE(type, value) ((struct operand){ 1, value })
#define KTRACE_TCG_CONSTANT(word) ((struct operand){ 0, word })
#define KTRACE_TCG_CPU(env) ((CPUState *)(env))
#include "trace-tcg.h"

static void translate(CPUState *cpu, const char *code)
{
	for (; *code; code++) {
		if (*code == '+') {
			emit((struct operation){ NULL, { KTRACE_TCG_CONSTANT(16) } });
			trace_guest_add_tcg("acc", ACCUMULATOR, 16);
		} else {
			trace_guest_load_tcg(cpu, ENV, ACCUMULATOR, *code - '0');
			trace_guest_never_tcg(cpu, ENV, ACCUMULATOR);
		}
	}
}

static uint64_t fetch(const CPUState *cpu, struct operand operand)
{
	return operand.is_register ? cpu->registers[operand.value] : operand.value;
}

static void run(CPUState *cpu)
{
	const struct operation *op;

	cpu->registers[ENV] = (uintptr_t)cpu;
	for (op = block; op < block + block_length; op++) {
		if (op->helper)
			op->helper(fetch(cpu, op->operands[0]), fetch(cpu, op->operands[1]),
				   fetch(cpu, op->operands[2]));
		else
			cpu->registers[ACCUMULATOR] += fetch(cpu, op->operands[0]);
	}
}

int main(void)
{
	CPUState cpus[] = { { 0, { 0, 0x100 } }, { 1, { 0, 0x200 } } };

	translate(&cpus[0], "+4");
	run(&cpus[0]);
	run(&cpus[1]);
	return block_length == 3 ? EXIT_SUCCESS : EXIT_FAILURE;
}
