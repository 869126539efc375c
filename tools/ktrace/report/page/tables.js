// SPDX-License-Identifier: MIT
// Tables, and the histograms in them.
/* global element, button, searchBox, count, duration, percent, withTip, shortNames */
/* exported table, nameColumn, textColumn, countColumn, timeColumn, SPREAD */

const FIRST_ROWS = 15;
const AXIS_STEPS = 6;

function headCell(column, sortBy) {
	const isSortable = column.figure && column.title;

	return element('th', column.style,
		isSortable ? button(column.title, () => sortBy(column)) : column.title);
}

// A column has a title and show(row). It may have a style, figure(row) to sort by, and text(row)
// to search in. Of the options, fold(rows) gives the rows that show at first.
function table(columns, rows, options = {}) {
	const { fold = all => all.slice(0, FIRST_ROWS), rowStyle = () => '' } = options;
	const searched = columns.filter(column => column.text);
	const heads = columns.map(column => headCell(column, sortBy));
	const body = element('tbody');
	const found = element('span', 'hint found');
	const more = button('', toggle, 'more');
	let isOpen = false;
	let wanted = '';

	function matches(row) {
		return !wanted ||
			searched.some(column => column.text(row).toLowerCase().includes(wanted));
	}

	function fill() {
		const all = rows.filter(matches);
		const folded = fold(all, wanted);

		more.hidden = folded.length === all.length;
		more.textContent = isOpen ? 'Show fewer' :
			`Show all ${options.foldedWhat || count(all.length)}`;
		found.textContent = wanted && `${count(all.length)} of ${count(rows.length)} match`;
		body.replaceChildren(...(isOpen ? all : folded).map(row =>
			element('tr', rowStyle(row), columns.map(column =>
				element('td', column.style, column.show(row))))));
	}

	function toggle() {
		isOpen = !isOpen;
		fill();
		if (!isOpen)
			more.scrollIntoView({ block: 'nearest' });
	}

	function sortBy(column) {
		rows = [...rows].sort((a, b) => column.figure(b) - column.figure(a));
		heads.forEach(head => head.removeAttribute('aria-sort'));
		heads[columns.indexOf(column)].setAttribute('aria-sort', 'descending');
		fill();
	}

	function search(text) {
		wanted = text;
		fill();
	}

	fill();
	return element('div', '',
		searched.length && rows.length > FIRST_ROWS ?
			element('div', 'row', searchBox('Find a row', search), found) : null,
		element('div', 'scroll', element('table', options.style,
			options.bare ? null : element('thead', '', element('tr', '', heads)),
			body)),
		more);
}

// A name that has been shortened is a button, which shows the whole of it.
function nameColumn(title, rows, text) {
	const short = shortNames(rows.map(text));

	function show(row) {
		const name = text(row);
		const brief = short.get(name) || name;
		const node = button(brief, () => {
			node.textContent = node.textContent === name ? brief : name;
		}, 'plain');

		return brief === name ? name : node;
	}

	return { title, style: 'left name', text, show };
}

function textColumn(title, text) {
	return { title, style: 'left', text, show: text };
}

// As in pictures.c: four bins to each power of two.
function nextBin(floor) {
	let width = 1;

	while (width * 8 <= floor)
		width *= 2;
	return floor + width;
}

// The empty bins too, and enough more to make a multiple of steps.
function allBins(histogram, steps) {
	const [last] = histogram[histogram.length - 1];
	const counts = new Map(histogram);
	const bins = [];

	for (let at = histogram[0][0]; at <= last || bins.length % steps; at = nextBin(at))
		bins.push({ from: at, until: nextBin(at), count: counts.get(at) || 0 });
	return bins;
}

// Heights are logarithmic, so that one slow request shows beside a million quick ones.
function drawBins(bins, hasTips) {
	const tallest = Math.log1p(Math.max(...bins.map(bin => bin.count)));
	const node = element('div', 'bins', bins.map(bin => {
		const bar = element('span');
		const range = `${duration(bin.from)} to ${duration(bin.until)}`;

		bar.style.height = percent(Math.log1p(bin.count), tallest);
		return hasTips && bin.count ? withTip(bar, `${range}: ${count(bin.count)}`) : bar;
	}));

	if (bins.length > 40 && !hasTips)
		node.style.gap = '0';
	return node;
}

function toggleHistogram(row, histogram) {
	const bins = allBins(histogram, AXIS_STEPS);
	const edges = [...bins.map(bin => bin.from), bins[bins.length - 1].until];
	const ticks = edges.filter((edge, i) => i % (bins.length / AXIS_STEPS) === 0);
	const holder = element('td', 'histogram', drawBins(bins, true),
		element('div', 'axis', ticks.map(tick => element('span', '', duration(tick)))),
		element('p', 'hint', 'Both axes are logarithmic.'));

	holder.colSpan = row.cells.length;
	if (row.nextSibling && row.nextSibling.querySelector('.histogram'))
		row.nextSibling.remove();
	else
		row.after(element('tr', '', holder));
}

function sparkline(row) {
	if (!row.count || !row.histogram)
		return null;
	const node = button(drawBins(allBins(row.histogram, 1)),
		() => toggleHistogram(node.closest('tr'), row.histogram), 'spark');

	node.title = `${duration(row.min)} to ${duration(row.max)}; click to enlarge`;
	node.setAttribute('aria-label', `Histogram, ${node.title}`);
	return node;
}

function countColumn(title, key) {
	return { title, figure: row => row[key], show: row => count(row[key]) };
}

function timeColumn(title, key) {
	const about = row => key[0] === 'p' && !row.exact ? '~' : '';

	return {
		title,
		figure: row => row.count ? row[key] : 0,
		show: row => row.count ? about(row) + duration(row[key]) : '–',
	};
}

const SPREAD = [timeColumn('p50', 'p50'), timeColumn('p99', 'p99'), timeColumn('Max', 'max'),
	{ title: 'Latency histogram', style: 'left', show: sparkline }];
