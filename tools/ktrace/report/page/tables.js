// SPDX-License-Identifier: MIT
// Tables, and the histograms in them.
/* global LAYERS, element, button, count, duration, percent, fullName, threadName, withTip,
   splitBar, legend */
/* exported table, namesTable, vcpusTable, exitsTable */

const FIRST_ROWS = 15;
const AXIS_STEPS = 6;

function cell(tag, column, content) {
	const node = element(tag, column.style, content);

	if (tag === 'td' && column.style === 'left' && typeof content === 'string')
		node.title = content;
	return node;
}

// A column has a title and show(row); perhaps also a style, and a key to sort by.
function table(columns, rows, options = {}) {
	const body = element('tbody');
	const more = button(`Show all ${count(rows.length)}`, () => fill(Infinity));
	const heads = columns.map(column => cell('th', column, column.key ?
		button(column.title, () => sort(column)) : column.title));
	let limit;

	function fill(newLimit) {
		limit = newLimit;
		more.hidden = rows.length <= limit;
		body.replaceChildren(...rows.slice(0, limit).map(row => element('tr',
			options.rowStyle ? options.rowStyle(row) : '',
			columns.map(column => cell('td', column, column.show(row))))));
	}

	function sort(column) {
		rows = [...rows].sort((a, b) => b[column.key] - a[column.key]);
		heads.forEach(head => head.removeAttribute('aria-sort'));
		heads[columns.indexOf(column)].setAttribute('aria-sort', 'descending');
		fill(limit);
	}

	fill(options.rowStyle ? Infinity : FIRST_ROWS);
	return element('div', 'scroll', element('table', options.style,
		options.bare ? null : element('thead', '', element('tr', '', heads)), body), more);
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
		return hasTips ? withTip(bar, `${range}: ${count(bin.count)}`) : bar;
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
	if (!row.count)
		return null;
	const node = button(drawBins(allBins(row.histogram, 1)),
		() => toggleHistogram(node.closest('tr'), row.histogram), 'spark');

	node.title = `${duration(row.min)} to ${duration(row.max)}; click to enlarge`;
	return node;
}

function countColumn(title, key) {
	return { title, key, show: row => count(row[key]) };
}

function timeColumn(title, key) {
	const about = row => key[0] === 'p' && !row.exact ? '~' : '';

	return { title, key, show: row => row.count ? about(row) + duration(row[key]) : '–' };
}

const SPREAD = [timeColumn('p50', 'p50'), timeColumn('p99', 'p99'), timeColumn('Max', 'max'),
	{ title: 'Latency histogram', style: 'left', show: sparkline }];

function namesTable(rows) {
	const columns = [{ title: 'Name', style: 'left', show: fullName },
		countColumn('Count', 'count'), timeColumn('Total', 'total'),
		timeColumn('Self', 'self'), ...SPREAD];

	if (rows.some(row => row.unfinished))
		columns.push(countColumn('Unfinished', 'unfinished'));
	return table(columns, rows);
}

function vcpusTable(rows) {
	const share = key => ({
		title: { kvm: 'KVM', vmm: 'VMM' }[key] || key[0].toUpperCase() + key.slice(1),
		key,
		show: row => row[key] ? [`${duration(row[key])} `,
			element('span', 'hint', percent(row[key], row.total))] : '0',
	});

	return [table([
		{ title: 'vCPU', style: 'left', show: row => 'vcpu' in row ? `${row.vcpu}` : '?' },
		{ title: 'Thread', style: 'left', show: threadName },
		{ title: '', style: 'wide', show: row => splitBar(row, LAYERS, row.total) },
		...LAYERS.filter(key => key !== 'unattributed' || rows.some(row => row[key]))
			.map(share),
	], rows), element('div', 'row', legend(LAYERS))];
}

function exitsTable(rows) {
	const name = row => row.space ?
		`${row.space} 0x${row.address.toString(16)} ${row.direction}` : row.reason;
	const servers = row => row.served_by.map(fullName).join(', ');

	return table([{ title: 'Exit', style: 'left', show: name }, countColumn('Count', 'count'),
		countColumn('To VMM', 'to_vmm'), timeColumn('Total', 'total'), ...SPREAD,
		{ title: 'Served by', style: 'left', show: servers }], rows);
}
