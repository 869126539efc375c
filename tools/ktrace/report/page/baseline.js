// SPDX-License-Identifier: MIT
// What changed since the run that --baseline names.
/* global element, count, counted, duration, percent, table, nameColumn, textColumn,
   withShortNames */
/* exported comparison */

const CHANGE_WORDS =
	{ same: 'within noise', slower_tail: 'slower tail', faster_tail: 'faster tail' };

function beforeAndAfter(title, key, format) {
	const has = side => side.count || key === 'count';
	const before = side =>
		has(side) ? element('span', 'hint', `${format(side[key])} → `) : null;

	return {
		title,
		figure: row => row.after[key] - row.before[key],
		show: row => [before(row.before), has(row.after) ? format(row.after[key]) : '–'],
	};
}

function effectBar(row, largest) {
	const bar = element('div', `bar effect ${row.effect > 0 ? 'worse' : 'better'}`);

	bar.style.width = percent(Math.abs(row.effect), largest);
	return row.change === 'same' ? null : bar;
}

function changesTable(rows) {
	const changed = all => all.filter(row => row.change !== 'same');
	const largest = changed(rows).reduce((max, row) => Math.max(max, Math.abs(row.effect)), 0);
	const name = row => row.name.replace(' -> ', ' → ') + (row.of ? `, of ${row.of}` : '') +
		(row.instance ? `, of vm "${row.instance}"` : '');
	const effect = row => (row.effect < 0 ? '−' : '+') + duration(Math.abs(row.effect));

	return table([
		nameColumn('Name', rows, name),
		textColumn('Change', row => CHANGE_WORDS[row.change] || row.change),
		{ title: 'Effect', figure: row => Math.abs(row.effect), show: effect },
		{ title: '', style: 'wide', show: row => effectBar(row, largest) },
		textColumn('Kind', row => row.kind),
		beforeAndAfter('Count', 'count', count),
		beforeAndAfter('p50', 'p50', duration),
		beforeAndAfter('p99', 'p99', duration),
		beforeAndAfter('Max', 'max', duration),
	], rows, {
		style: 'changes',
		fold: (all, wanted) => (wanted ? all : changed(all)).slice(0, 15),
		rowStyle: row => row.change === 'same' ? 'inside' : '',
	});
}

function comparison(baseline) {
	const isCalm = baseline.changes.every(row => row.change === 'same');
	const verdict = withShortNames(baseline.verdict, baseline.changes.map(row => row.name));
	const about = `The baseline is ${baseline.inputs.join(', ')}, with ` +
		`${counted(baseline.events, 'event')} in ${duration(baseline.duration)}.`;

	return [element('div', isCalm ? 'verdict calm' : 'verdict',
		element('strong', '', verdict), element('p', 'hint', about)),
	baseline.changes.length ? changesTable(baseline.changes) : null];
}
