// SPDX-License-Identifier: MIT
/* ktrace qmp, by itself and beside a real QEMU. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "target.h"

/* Requests are in single quotes, which QMP allows. */
#define GET(arguments) "{'execute':'trace-event-get-state','arguments':{" arguments "}}"
#define SET(arguments) "{'execute':'trace-event-set-state','arguments':{" arguments "}}"
#define HMP(line) "{'execute':'human-monitor-command','arguments':{'command-line':'" line "'}}"
#define NEGOTIATE "{'execute':'qmp_capabilities'}"
#define DONE "{\"return\": {}}\r\n"

struct client {
	int fd;
	FILE *in;
	char *greeting;
};

static struct ktrace_stores stores;
static struct target target;
static struct kt_process server;
static char *path;

static char *next_line(struct client *client)
{
	char *line = NULL;
	size_t room = 0;

	return getline(&line, &room, client->in) > 0 ? line : "";
}

static struct client dial(const char *where)
{
	struct client client = { .fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", where);
	if (!KT_WAIT_FOR(!connect(client.fd, (struct sockaddr *)&address, sizeof(address))))
		kt_die("nobody listens on %s", where);
	client.in = fdopen(client.fd, "r");
	client.greeting = next_line(&client);
	return client;
}

static void tell(struct client *client, const char *text)
{
	send(client->fd, text, strlen(text), MSG_NOSIGNAL);
}

static char *call(struct client *client, const char *request)
{
	tell(client, request);
	return next_line(client);
}

static struct client join(void)
{
	struct client client = dial(path);

	if (strcmp(call(&client, NEGOTIATE), DONE) != 0)
		kt_die("cannot negotiate");
	return client;
}

static void start(void)
{
	start_afresh(&stores);
	target = start_target("");
	path = kt_format("%s/qmp", kt_temp_dir());
	server = kt_start("exec ktrace qmp --socket %s -p %d", path, target.process.pid);
}

static int stop(struct kt_process *process)
{
	kill(process->pid, SIGTERM);
	return kt_finish(process).status;
}

/* Keys and types, with an error's class. An array is as its first element. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *shape(json_t *value, const char *key)
{
	json_t *result = json_object(), *member;

	if (!strcmp(key, "class") || !strcmp(key, "id"))
		return value;
	if (json_is_array(value) && strcmp(key, "capabilities") != 0 && json_array_size(value))
		return json_pack("[o]", shape(json_array_get(value, 0), ""));
	if (!json_is_object(value))
		return json_integer(json_is_boolean(value) ? JSON_TRUE : json_typeof(value));
	json_object_foreach(value, key, member)
		json_object_set(result, key, shape(member, key));
	return result;
}

static char *shape_of(const char *line)
{
	json_t *value = json_loads(line, 0, NULL);

	if (!value || strcmp(line + strlen(line) - 2, "\r\n") != 0)
		kt_die("'%s' is not a line of QMP", line);
	return json_dumps(shape(value, ""), JSON_SORT_KEYS);
}

/* Where a request or a reply holds @, each server has the name of one of its own events. */
static char *swap(const char *text, const char *from, const char *to)
{
	const char *at = strstr(text, from);

	return at ? kt_format("%.*s%s%s", (int)(at - text), text, to, at + strlen(from)) :
		    kt_format("%s", text);
}

static char *call_with(struct client *client, const char *request, const char *event)
{
	return swap(call(client, swap(request, "@", event)), event, "@");
}

static const char *const same_reply[] = {
	GET("'name':'@'"),
	"{'execute':'nonsense'}",
	"{\"execute\":\"qmp_capabilities\",\"arguments\":{\"x\":1}}",
	"{'execute':'qmp_capabilities','id':7}",
	NEGOTIATE,
	"{'execute':'nonsense','id':['a\"b\\'}',null]}",
	"{}",
	"[1]",
	"17 ",
	"{'execute':1}",
	"{'execute':'query-version','arguments':[]}",
	"{'execute':'query-version','extra':1,'id':'x'}",
	GET("'name':'@'"),
	SET("'name':'@','enable':true"),
	GET("'name':'@*'"),
	HMP("info trace-events @"),
	HMP("trace-event @ off"),
	HMP("  info  trace-events  \"@\" "),
	SET("'name':'@','enable':false,'ignore-unavailable':true"),
	GET("'name':'no_such_event'"),
	GET("'name':''"),
	GET("'name':'no_such_*'"),
	SET("'name':'no_such_event','enable':true"),
	SET("'name':'no_such_*','enable':true"),
	GET(""),
	GET("'name':1"),
	GET("'name':'@','other':1"),
	GET("'name':'@','vcpu':0"),
	GET("'name':'@*','vcpu':0"),
	GET("'name':'@','vcpu':'0'"),
	SET("'name':'@'"),
	SET("'name':'@','enable':'on'"),
	SET("'name':'@','enable':true,'vcpu':0"),
	SET("'name':'@','enable':true,'vcpu':5000"),
	HMP(""),
	HMP("nonsense"),
	HMP("info nonsense"),
	HMP("info trace-events no_such_event"),
	HMP("trace-event"),
	HMP("trace-event @ maybe"),
	HMP("trace-event @ on 0"),
	HMP("trace-event no_such_event on"),
	"{'execute':'human-monitor-command'}",
};

static const char *const same_shape[] = {
	"{'execute':'query-version'}",
	"{'execute':'query-commands'}",
	GET("'name':'*'"),
	GET("'name':'guest_*','vcpu':0"),
	HMP("info trace-events"),
	"{'execute' 'x'}",
	"{'a':1,'a':2}",
	"}",
	"{'execute':\xff",
	"{'execute':'query-version'}",
};

/* ktrace answers as QEMU 7.2 does. Later releases have dropped the states of single vCPUs. */
static bool is_comparable(const struct client *qemu, const char *request)
{
	static const char *const about_vcpus[] = { "'vcpu'", " on 0", GET("'name':'*'"),
						   GET("'name':'@'"), GET("'name':'@*'") };

	if (strstr(qemu->greeting, "\"major\": 7}"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(about_vcpus); i++) {
		if (strstr(request, about_vcpus[i]))
			return false;
	}
	return true;
}

TEST(replies_are_those_of_qemu)
{
	char *their_path = kt_format("%s/qemu", kt_temp_dir());
	struct kt_process qemu = kt_start("exec qemu-system-x86_64 -S -nodefaults -display none "
					  "-accel tcg -m 16 -qmp unix:%s,server=on,wait=off",
					  their_path);
	struct client ours, theirs;
	size_t i;

	start();
	ours = dial(path);
	theirs = dial(their_path);
	EXPECT_STREQ(shape_of(theirs.greeting), shape_of(ours.greeting));
	for (i = 0; i < ARRAY_SIZE(same_reply); i++) {
		char *expected, *got;

		if (!is_comparable(&theirs, same_reply[i]))
			continue;
		expected = call_with(&theirs, same_reply[i], "virtio_blk_handle_write");
		got = call_with(&ours, same_reply[i], "queued");
		EXPECT_TRUE(json_equal(json_loads(expected, 0, NULL), json_loads(got, 0, NULL)))
		TH_LOG("%s\nQEMU: %sours: %s", same_reply[i], expected, got);
	}
	for (i = 0; i < ARRAY_SIZE(same_shape); i++) {
		char *expected, *got;

		if (!is_comparable(&theirs, same_shape[i]))
			continue;
		expected = shape_of(call(&theirs, same_shape[i]));
		got = shape_of(call(&ours, same_shape[i]));
		EXPECT_STREQ(expected, got) TH_LOG("%s\n%s\n%s", same_shape[i], expected, got);
	}
	stop(&qemu);
	stop(&server);
}

TEST(the_chosen_program_is_switched)
{
	struct client client;
	struct target other;

	start();
	other = start_target("");
	client = join();
	EXPECT_STREQ(DONE, call(&client, SET("'name':'blk*','enable':true")));
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
	EXPECT_STREQ(DEFAULTS, ask(&other, "fire"));
	EXPECT_STREQ("{\"return\": \"blk:read : state 1\\r\\nnet:read : state 0\\r\\n\"}\r\n",
		     call(&client, HMP("info trace-events read")));

	EXPECT_CONTAINS(call(&client, GET("'name':'guest_gone'")), "\"unavailable\"");
	EXPECT_CONTAINS(call(&client, SET("'name':'*','enable':false")),
			"event \\\"guest_gone\\\" is disabled");
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
	call(&client, SET("'name':'*','enable':false,'ignore-unavailable':true"));
	EXPECT_STREQ("", ask(&target, "fire"));

	EXPECT_STREQ(DONE, call(&client, SET("'name':'guest_exit','enable':true,'vcpu':9")));
	EXPECT_CONTAINS(call(&client, GET("'name':'guest_exit','vcpu':9")), "\"enabled\"");
	EXPECT_CONTAINS(call(&client, GET("'name':'guest_exit','vcpu':8")), "\"disabled\"");
	EXPECT_CONTAINS(call(&client, GET("'name':'guest_exit','vcpu':-1")), "invalid vCPU index");
	stop(&server);
}

#define BY_REGEX(verb, arguments) "{'execute':'trace-" verb "-state','arguments':{" arguments "}}"

TEST(stratovirts_commands_take_regular_expressions)
{
	struct client client;

	start();
	client = join();
	EXPECT_STREQ(DONE, call(&client, BY_REGEX("set", "'name':'rit|^q\\\\w+$','enable':true")));
	EXPECT_STREQ("blk:write " DEFAULTS "net:queued net? ", ask(&target, "fire"));
	EXPECT_STREQ("{\"return\": [{\"name\": \"guest_exit\", \"state\": false}, "
		     "{\"name\": \"write\", \"state\": true}]}\r\n",
		     call(&client, BY_REGEX("get", "'name':'guest|write'")));
	EXPECT_STREQ(DONE, call(&client, BY_REGEX("set", "'name':'nothing','enable':true")));
	EXPECT_CONTAINS(call(&client, BY_REGEX("get", "'name':'*'")), "Failed to get trace state");
	EXPECT_CONTAINS(call(&client, BY_REGEX("set", "'name':'(','enable':true")),
			"Failed to set trace state");
	EXPECT_CONTAINS(call(&client, BY_REGEX("get", "'name':'(.?){40}(.?){40}\\\\d'")), "Failed");
	EXPECT_STREQ(DONE, call(&client, BY_REGEX("set", "'name':'.*','enable':false")));
	EXPECT_STREQ("", ask(&target, "fire"));
	stop(&server);
}

static char *monitor(struct client *client, const char *line)
{
	json_t *reply = json_loads(call(client, kt_format(HMP("%s"), line)), 0, NULL);

	return kt_format("%s", kt_string(reply, "return"));
}

TEST(trace_file_records_the_chosen_program_while_it_is_on)
{
	char *first = kt_format("%s/a b", kt_temp_dir()), *second = kt_format("%s2", first);
	struct client client;
	struct target other;

	start();
	other = start_target("");
	client = join();
	ask(&target, "fire");
	EXPECT_STREQ(kt_format("Trace file \"trace-%d\" off.\r\n", target.process.pid),
		     monitor(&client, "trace-file"));
	EXPECT_STREQ("", monitor(&client, kt_format("trace-file set \"%s\"", first)));
	EXPECT_STREQ("", monitor(&client, "trace-file on"));
	ask(&target, "fire");
	ask(&other, "fire");
	EXPECT_STREQ("", monitor(&client, "trace-file flush"));
	EXPECT_EQ(1, json_array_size(kt_dump("'%s'", first)));

	EXPECT_CONTAINS(monitor(&client, kt_format("trace-file set %s", kt_temp_dir())), "regular");
	EXPECT_CONTAINS(monitor(&client, kt_format("trace-file set %s/x/y", kt_temp_dir())),
			"No such");
	EXPECT_CONTAINS(monitor(&client, "trace-file up"), "unexpected argument");
	EXPECT_STREQ("", monitor(&client, kt_format("trace-file set \"%s\"", second)));
	ask(&target, "fire");
	ask(&target, "fire");
	EXPECT_STREQ("", monitor(&client, "trace-file off"));
	ask(&target, "fire");
	EXPECT_STREQ("", monitor(&client, "trace-file on"));
	ask(&target, "fire");
	EXPECT_EQ(0, stop(&server));

	EXPECT_EQ(1, json_array_size(kt_dump("'%s'", first)));
	EXPECT_EQ(2, json_array_size(kt_dump("'%s.old'", second)));
	EXPECT_EQ(1, json_array_size(kt_dump("'%s'", second)));
	EXPECT_STREQ("", kt_run("ktrace-dump '%s'; ktrace-dump '%s'", first, second).err);
}

TEST(a_bad_client_harms_no_other)
{
	static const char flood[] = "{'execute':'query-commands'}";
	struct client good, halfway, deaf, huge, deep;
	int i;

	start();
	good = join();
	halfway = join();
	tell(&halfway, "{'execute':'query-");
	deaf = join();
	while (send(deaf.fd, flood, strlen(flood), MSG_DONTWAIT) > 0)
		;
	huge = join();
	EXPECT_CONTAINS(call(&huge, kt_format("{'id':'%070000d'}", 0)), "longer than 64 KiB");
	EXPECT_STREQ("", next_line(&huge));
	deep = join();
	for (i = 0; i < 60; i++)
		tell(&deep, memset(kt_format("%01000d", 0), i < 30 ? '[' : ']', 1000));
	EXPECT_CONTAINS(next_line(&deep), "JSON parse error");
	for (i = 0; i < 300; i++)
		dial(path);

	fclose(deaf.in);
	EXPECT_STREQ(DONE, call(&good, SET("'name':'blk','enable':true")));
	EXPECT_CONTAINS(call(&halfway, "version'}"), "ktrace-");
	join();
	EXPECT_EQ(0, stop(&server));
}

TEST(only_a_stale_socket_is_replaced)
{
	char *file = kt_format("%s/file", kt_temp_dir());
	struct stat st;

	start();
	join();
	ASSERT_EQ(0, stat(path, &st));
	EXPECT_EQ(0600, st.st_mode & 0777);
	EXPECT_CONTAINS(kt_run("ktrace qmp --socket %s", path).err, "is in use");
	kt_write_file(file, "mine");
	EXPECT_CONTAINS(kt_run("ktrace qmp --socket %s", file).err, "not a socket");
	EXPECT_STREQ("mine", kt_read_file(file, NULL));

	kill(server.pid, SIGKILL);
	kt_finish(&server);
	server = kt_start("exec ktrace qmp --socket %s", path);
	join();
	EXPECT_EQ(0, stop(&server));
	EXPECT_NE(0, stat(path, &st));
}

TEST_HARNESS_MAIN
