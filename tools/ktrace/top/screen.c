// SPDX-License-Identifier: MIT
#include <curses.h>
#include <locale.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "screen.h"

#define KEY_ESCAPE 27
#define KEY_RUBOUT 127
#define ESCAPE_DELAY_MS 50

static struct {
	SCREEN *terminal;
	int messages; /* a file that stands in for the standard error */
	int real_error;
	json_t *frame; /* NULL during the first interval */
	struct top_order order;
	json_t *chosen; /* the VM under the cursor, which follows it by its name; or NULL */
	int first_line; /* how far the text is scrolled */
	bool shows_details;
	bool is_paused;
} screen;

static json_t *vms(void)
{
	return json_object_get(screen.frame, "vms");
}

/* The chosen VM's row, or -1. */
static int chosen_row(void)
{
	int i;

	for (i = 0; i < (int)json_array_size(vms()); i++) {
		if (json_equal(json_object_get(json_array_get(vms(), i), "instance"),
			       json_object_get(screen.chosen, "instance")))
			return i;
	}
	return -1;
}

static void choose_row(int row)
{
	int last = (int)json_array_size(vms()) - 1;

	json_decref(screen.chosen);
	screen.chosen = json_incref(json_array_get(vms(), MAX(MIN(row, last), 0)));
}

/* What wraps from a line that is too long is wiped out by the next. */
static void draw_line(int y, const char *text, attr_t style)
{
	move(y, 0);
	clrtobot();
	addstr(text);
	mvchgat(y, 0, -1, style, 0, NULL);
}

static void draw_last_message(int y)
{
	off_t size = lseek(screen.messages, 0, SEEK_CUR);
	char text[512] = "";
	const char *line;

	/* The last byte is a newline. */
	if (size > 0) {
		off_t length = MIN(size, (off_t)sizeof(text)) - 1;

		if (pread(screen.messages, text, length, size - 1 - length) < 0)
			text[0] = '\0';
	}
	line = strrchr(text, '\n');
	draw_line(y, line ? line + 1 : text, A_NORMAL);
}

static char *page_text(void)
{
	char *text = NULL;
	size_t length;
	FILE *out = cli_need(open_memstream(&text, &length));
	int row = chosen_row();

	if (screen.frame)
		top_print_heading(out, screen.frame, screen.order);
	if (!screen.frame)
		fputs("Measuring the first interval.\n", out);
	else if (!screen.shows_details)
		top_print_vms(out, screen.frame, screen.order, COLS);
	else if (row >= 0)
		top_print_details(out, screen.frame, json_array_get(vms(), row), COLS);
	else
		fputs("This VM has ended.\n", out);
	fclose(out);
	return cli_need(text);
}

/* Two lines at the top and two at the bottom do not scroll. */
static int page_height(void)
{
	return MAX(LINES - 4, 1);
}

static void scroll_into_view(const char *text, int cursor)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	if (cursor >= 0) {
		screen.first_line = MIN(screen.first_line, cursor);
		screen.first_line = MAX(screen.first_line, cursor + 1 - page_height());
	}
	screen.first_line = MAX(MIN(screen.first_line, count - page_height()), 0);
}

static const char *key_help(void)
{
	if (screen.is_paused)
		return "Paused: Space goes on  q quit";
	if (screen.shows_details)
		return "q quit  Esc back  Up/Down scroll  Space pause";
	return "q quit  Enter open  Left/Right sort  r reverse  Up/Down choose  Space pause";
}

static void draw(void)
{
	int cursor = screen.shows_details ? -1 : MAX(chosen_row(), 0), line;
	char *text = page_text(), *rest = text;

	draw_line(0, strsep(&rest, "\n"), A_NORMAL);
	draw_line(1, strsep(&rest, "\n") ?: "", A_BOLD);
	scroll_into_view(rest ?: "", cursor);
	for (line = 0; rest && line < screen.first_line + page_height(); line++) {
		const char *row = strsep(&rest, "\n");

		if (line >= screen.first_line)
			draw_line(2 + line - screen.first_line, row,
				  line == cursor && *row ? A_REVERSE : A_NORMAL);
	}
	draw_last_message(LINES - 2);
	draw_line(LINES - 1, key_help(), A_REVERSE);
	refresh();
	free(text);
}

static void move_by(int lines)
{
	if (screen.shows_details)
		screen.first_line += lines;
	else
		choose_row(MAX(chosen_row(), 0) + lines);
}

static void sort_by_neighbour(int step)
{
	int column = screen.order.column + step;

	while (column >= 0 && column < TOP_NR_COLUMNS && !top_has_column(screen.frame, column))
		column += step;
	if (column >= 0 && column < TOP_NR_COLUMNS)
		screen.order.column = column;
}

static void show_details(bool wanted)
{
	if (wanted && !screen.shows_details)
		move_by(0);
	screen.shows_details = wanted && screen.chosen;
	screen.first_line = 0;
}

static void press(int key)
{
	if (key == KEY_UP || key == KEY_DOWN)
		move_by(key == KEY_UP ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_by(key == KEY_PPAGE ? -page_height() : page_height());
	else if (key == KEY_LEFT || key == '<')
		sort_by_neighbour(-1);
	else if (key == KEY_RIGHT || key == '>')
		sort_by_neighbour(1);
	else if (key == 'r')
		screen.order.is_reversed = !screen.order.is_reversed;
	else if (key == '\n' || key == KEY_ENTER)
		show_details(true);
	else if (key == KEY_ESCAPE || key == KEY_BACKSPACE || key == KEY_RUBOUT)
		show_details(false);
	else if (key == ' ')
		screen.is_paused = !screen.is_paused;
	if (screen.frame)
		top_sort(screen.frame, screen.order);
}

/* A change of the terminal's size comes as a key too. */
bool top_screen_poll(void)
{
	int key;

	while ((key = getch()) != ERR) {
		if (key == 'q')
			return false;
		press(key);
		draw();
	}
	return true;
}

void top_screen_show(json_t *frame)
{
	if (screen.is_paused) {
		json_decref(frame);
		return;
	}
	json_decref(screen.frame);
	screen.frame = frame;
	top_sort(frame, screen.order);
	draw();
}

bool top_screen_open(struct top_order order)
{
	/* All of the tool's output is UTF-8, whatever the locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	screen.terminal = newterm(NULL, stdout, stdin);
	if (!screen.terminal)
		return false;
	if (!tigetstr("cup")) {
		endwin();
		delscreen(screen.terminal);
		screen.terminal = NULL;
		return false;
	}
	screen.order = order;
	screen.messages = memfd_create("messages", MFD_CLOEXEC);
	screen.real_error = dup(STDERR_FILENO);
	dup2(screen.messages, STDERR_FILENO);
	atexit(top_screen_close);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	draw();
	return true;
}

void top_screen_close(void)
{
	char text[4096];
	ssize_t length;

	if (!screen.terminal)
		return;
	endwin();
	delscreen(screen.terminal);
	screen.terminal = NULL;
	dup2(screen.real_error, STDERR_FILENO);
	lseek(screen.messages, 0, SEEK_SET);
	while ((length = read(screen.messages, text, sizeof(text))) > 0)
		fwrite(text, 1, length, stderr);
	close(screen.messages);
	close(screen.real_error);
	json_decref(screen.frame);
	json_decref(screen.chosen);
}
