// SPDX-License-Identifier: MIT
/* ClickHouse's HTTP interface, through libcurl. */
#include <dlfcn.h>
#include <unistd.h>

#include <curl/curl.h>

#include "push.h"

#define LIBRARY "libcurl.so.4"
#define FIRST_DELAY_MS 250U
#define MAX_DOUBLINGS 7U

/* libcurl brings some thirty libraries, which would slow the start of every other command. */
static struct {
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_escape) *easy_escape;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_easy_cleanup) *easy_cleanup;
	typeof(curl_free) *free;
} curl;

static void *need_loaded(void *address)
{
	if (!address)
		exit(cli_error("cannot load libcurl: %s", dlerror()));
	return address;
}

#define LOAD(library, name) (curl.name = need_loaded(dlsym(library, "curl_" #name)))

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
	struct push_server *server = context;
	size_t length = ktrace_min(size * count,
				   sizeof(server->answer) - 1 - server->answer_length);

	memcpy(server->answer + server->answer_length, data, length);
	server->answer_length += length;
	return size * count;
}

void push_connect(struct push_server *server)
{
	void *library = need_loaded(dlopen(LIBRARY, RTLD_NOW));
	CURL *handle;

	LOAD(library, easy_init);
	LOAD(library, easy_setopt);
	LOAD(library, easy_perform);
	LOAD(library, easy_getinfo);
	LOAD(library, easy_escape);
	LOAD(library, easy_strerror);
	LOAD(library, easy_cleanup);
	LOAD(library, free);
	handle = cli_need(curl.easy_init());
	server->handle = handle;
	curl.easy_setopt(handle, CURLOPT_USERNAME, server->user);
	curl.easy_setopt(handle, CURLOPT_PASSWORD, server->password);
	if (server->ca_file)
		curl.easy_setopt(handle, CURLOPT_CAINFO, server->ca_file);
	curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, 120L);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, server);
}

void push_disconnect(struct push_server *server)
{
	curl.easy_cleanup(server->handle);
}

static bool is_passing_error(CURLcode code)
{
	return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
	       code == CURLE_OPERATION_TIMEDOUT || code == CURLE_GOT_NOTHING ||
	       code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_PARTIAL_FILE ||
	       code == CURLE_SSL_CONNECT_ERROR;
}

static CURLcode post(struct push_server *server, const char *id, const char *sql, const void *rows,
		     size_t size)
{
	char *escaped = cli_need(curl.easy_escape(server->handle, sql, 0));
	/* A Distributed table must not answer before its shard has the rows. */
	char *url =
		cli_format("%s?insert_distributed_sync=1&wait_end_of_query=1&query_id=%s&query=%s",
			   server->url, id, escaped);
	CURLcode code;

	curl.easy_setopt(server->handle, CURLOPT_URL, url);
	curl.easy_setopt(server->handle, CURLOPT_POSTFIELDS, size ? rows : "");
	curl.easy_setopt(server->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	server->answer_length = 0;
	code = curl.easy_perform(server->handle);
	server->answer[server->answer_length] = '\0';
	curl.free(escaped);
	free(url);
	return code;
}

/* The reply's first line, without the password that a server or a proxy may repeat. */
static char *describe_refusal(struct push_server *server, long status)
{
	size_t length = strlen(server->password);
	char *answer = server->answer, *at = answer;

	for (; length && (at = strstr(at, server->password)); at += length)
		memset(at, '*', length);
	answer[strcspn(answer, "\r\n")] = '\0';
	return cli_format("HTTP %ld: %.400s%s", status, answer,
			  status == 404 ? "; --create makes the tables" : "");
}

bool push_try(struct push_server *server, const char *id, const char *sql, const void *rows,
	      size_t size, unsigned int *failures)
{
	unsigned int delay = FIRST_DELAY_MS << ktrace_min(*failures, MAX_DOUBLINGS);
	CURLcode code = post(server, id, sql, rows, size);
	long status = 0;
	bool may_pass;
	char *why;

	curl.easy_getinfo(server->handle, CURLINFO_RESPONSE_CODE, &status);
	if (!code && status == 200)
		return true;
	why = code ? cli_format("%s", curl.easy_strerror(code)) : describe_refusal(server, status);
	may_pass = code ? is_passing_error(code) : status >= 500 || status == 408 || status == 429;
	if (!may_pass || (*failures)++ >= server->retries)
		exit(cli_error("%s: %s", server->url, why));
	cli_warn("%s: %s; trying again in %u ms", server->url, why, delay);
	free(why);
	usleep(delay * 1000);
	return false;
}
