// SPDX-License-Identifier: MIT
/* From a request to its reply. Classes and wording are QEMU's, because clients match on them. */
#include <stdarg.h>

#include "qmp.h"

#define GENERIC_ERROR "GenericError"
#define COMMAND_NOT_FOUND "CommandNotFound"
#define MAX_PARAMETERS 4

enum parameter_type {
	STRING,
	BOOLEAN,
	INTEGER,
	ARRAY
};

struct parameter {
	const char *name;
	enum parameter_type type;
	bool optional;
};

struct command {
	const char *name;
	json_t *(*run)(struct qmp_call *call);
	struct parameter parameters[MAX_PARAMETERS + 1];
};

json_t *qmp_fail(struct qmp_call *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(call->error, sizeof(call->error), format, args);
	va_end(args);
	return NULL;
}

json_t *qmp_error(const char *error_class, const char *description)
{
	return cli_need(json_pack("{s{ss so}}", "error", "class",
				  error_class ? error_class : GENERIC_ERROR, "desc",
				  cli_json_text(description)));
}

/* The release of QEMU whose tracing commands these are. */
static json_t *query_version(struct qmp_call *call)
{
	(void)call;
	return json_pack("{s{si si si} ss}", "qemu", "micro", 0, "minor", 2, "major", 7, "package",
			 "ktrace-" KTRACE_VERSION);
}

json_t *qmp_greeting(void)
{
	return cli_need(
		json_pack("{s{so s[]}}", "QMP", "version", query_version(NULL), "capabilities"));
}

static const char *string_of(const struct qmp_call *call, const char *name)
{
	return json_string_value(json_object_get(call->arguments, name));
}

static bool flag_of(const struct qmp_call *call, const char *name)
{
	return json_is_true(json_object_get(call->arguments, name));
}

static bool vcpu_of(struct qmp_call *call, int *vcpu)
{
	json_t *index = json_object_get(call->arguments, "vcpu");

	*vcpu = index ? (int)json_integer_value(index) : QMP_NO_VCPU;
	return !index || qmp_check_vcpu(call, json_integer_value(index));
}

static json_t *negotiate(struct qmp_call *call)
{
	json_t *wanted = json_array_get(json_object_get(call->arguments, "enable"), 0);

	if (json_is_string(wanted))
		return qmp_fail(call, "Capability %s not available", json_string_value(wanted));
	if (wanted)
		return qmp_fail(call, "Invalid parameter type for 'enable[0]', expected: string");
	return json_object();
}

static json_t *event_get_state(struct qmp_call *call)
{
	int vcpu;

	return vcpu_of(call, &vcpu) ? qmp_get_states(call, string_of(call, "name"), vcpu) : NULL;
}

static json_t *event_set_state(struct qmp_call *call)
{
	int vcpu;

	if (!vcpu_of(call, &vcpu))
		return NULL;
	return qmp_set_states(call, string_of(call, "name"), vcpu, flag_of(call, "enable"),
			      flag_of(call, "ignore-unavailable"));
}

static json_t *get_state(struct qmp_call *call)
{
	return qmp_get_states_by_regex(call, string_of(call, "name"));
}

static json_t *set_state(struct qmp_call *call)
{
	return qmp_set_states_by_regex(call, string_of(call, "name"), flag_of(call, "enable"));
}

static json_t *human_command(struct qmp_call *call)
{
	return qmp_human_command(call, string_of(call, "command-line"));
}

static json_t *query_commands(struct qmp_call *call);

/* clang-format off */
static const struct command commands[] = {
	{ "qmp_capabilities", negotiate, { { "enable", ARRAY, true } } },
	{ "query-commands", query_commands, { { 0 } } },
	{ "query-version", query_version, { { 0 } } },
	{ "trace-event-get-state", event_get_state,
	  { { "name", STRING, false }, { "vcpu", INTEGER, true } } },
	{ "trace-event-set-state", event_set_state,
	  { { "name", STRING, false }, { "enable", BOOLEAN, false },
	    { "ignore-unavailable", BOOLEAN, true }, { "vcpu", INTEGER, true } } },
	{ "trace-get-state", get_state, { { "name", STRING, false } } },
	{ "trace-set-state", set_state, { { "name", STRING, false }, { "enable", BOOLEAN, false } } },
	{ "human-monitor-command", human_command,
	  { { "command-line", STRING, false }, { "cpu-index", INTEGER, true } } },
};
/* clang-format on */

static json_t *query_commands(struct qmp_call *call)
{
	json_t *list = json_array();
	size_t i;

	(void)call;
	for (i = 0; i < KTRACE_ARRAY_SIZE(commands); i++)
		json_array_append_new(list, json_pack("{ss}", "name", commands[i].name));
	return list;
}

static bool has_type(const json_t *value, enum parameter_type type)
{
	const bool fits[] = { [STRING] = json_is_string(value),
			      [BOOLEAN] = json_is_boolean(value),
			      [INTEGER] = json_is_integer(value),
			      [ARRAY] = json_is_array(value) };

	return fits[type];
}

static json_t *check_and_run(struct qmp_call *call, const struct command *command)
{
	static const char *const type_names[] = { "string", "boolean", "integer", "array" };
	const struct parameter *parameter;
	const char *key;
	json_t *value;

	for (parameter = command->parameters; parameter->name; parameter++) {
		value = json_object_get(call->arguments, parameter->name);
		if (!value && !parameter->optional)
			return qmp_fail(call, "Parameter '%s' is missing", parameter->name);
		if (value && !has_type(value, parameter->type))
			return qmp_fail(call, "Invalid parameter type for '%s', expected: %s",
					parameter->name, type_names[parameter->type]);
	}
	json_object_foreach(call->arguments, key, value) {
		for (parameter = command->parameters; parameter->name; parameter++) {
			if (!strcmp(parameter->name, key))
				break;
		}
		if (!parameter->name)
			return qmp_fail(call, "Parameter '%s' is unexpected", key);
	}
	return command->run(call);
}

static json_t *execute(struct qmp_call *call, bool *negotiated, const char *name)
{
	const struct command *command = NULL;
	json_t *result;
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i].name, name))
			command = &commands[i];
	}
	call->error_class = COMMAND_NOT_FOUND;
	if (!*negotiated && (!command || command->run != negotiate))
		return qmp_fail(call, "Expecting capabilities negotiation with 'qmp_capabilities'");
	if (!command)
		return qmp_fail(call, "The command %s has not been found", name);
	if (*negotiated && command->run == negotiate)
		return qmp_fail(call,
				"Capabilities negotiation is already complete, command ignored");
	call->error_class = GENERIC_ERROR;
	result = check_and_run(call, command);
	*negotiated |= result != NULL;
	return result;
}

static json_t *unwrap(struct qmp_call *call, bool *negotiated, json_t *request)
{
	json_t *name = json_object_get(request, "execute"), *value;
	const char *key;

	if (!json_is_object(request))
		return qmp_fail(call, "QMP input must be a JSON object");
	json_object_foreach(request, key, value) {
		if (strcmp(key, "execute") != 0 && strcmp(key, "arguments") != 0 &&
		    strcmp(key, "id") != 0)
			return qmp_fail(call, "QMP input member '%s' is unexpected", key);
	}
	call->arguments = json_object_get(request, "arguments");
	if (call->arguments && !json_is_object(call->arguments))
		return qmp_fail(call, "QMP input member 'arguments' must be an object");
	if (!name)
		return qmp_fail(call, "QMP input lacks member 'execute'");
	if (!json_is_string(name))
		return qmp_fail(call, "QMP input member 'execute' must be a string");
	return execute(call, negotiated, json_string_value(name));
}

json_t *qmp_answer(struct qmp_target *target, bool *negotiated, const char *text, size_t length)
{
	struct qmp_call call = { .target = target };
	json_t *request, *result, *reply, *id;
	json_error_t fault;

	request = json_loadb(text, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
	if (request)
		result = unwrap(&call, negotiated, request);
	else
		result = qmp_fail(&call, "JSON parse error, %s", fault.text);
	if (result)
		reply = cli_need(json_pack("{so}", "return", result));
	else
		reply = qmp_error(call.error_class, call.error);
	id = json_object_get(request, "id");
	if (id)
		json_object_set(reply, "id", id);
	json_decref(request);
	return reply;
}
