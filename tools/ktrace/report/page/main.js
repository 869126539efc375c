// SPDX-License-Identifier: MIT
// Builds the page from the report's JSON document.
/* global element, count, counted, duration, place, comparison, namesTable, groupsTable,
   instancesTable, vcpusTable, exitsTable, countersTable, causesTable, flameGraph, scatterPlot,
   slowestRequests */

const FIRST_NOTES = 6;

// As page.c has packed it: a string that starts with '^' is an index into the long strings.
function readReport() {
	const textOf = id => document.getElementById(id).textContent;
	const strings = JSON.parse(textOf('strings'));

	return JSON.parse(textOf('data'), (key, value) =>
		typeof value === 'string' && value[0] === '^' ? strings[value.slice(1)] : value);
}

function addSection(id, title, content, omitted) {
	const link = element('a', '', title);
	const section = element('section', '', element('h2', '', title), content,
		omitted ? element('p', 'hint', `${count(omitted)} more need --top 0.`) : null);

	section.id = id;
	link.href = `#section=${id}`;
	link.addEventListener('click', event => {
		event.preventDefault();
		place.go({ section: id });
		section.tabIndex = -1;
		section.focus({ preventScroll: true });
		section.scrollIntoView();
	});
	document.getElementById('contents').append(link);
	document.getElementById('report').append(section);
}

// "None lost" is said only of a trace that was read whole.
function lossSummary(report) {
	const faults = [report.lost && `${count(report.lost)} lost`,
		report.damaged && 'cut short or damaged',
		report.parts_missing && 'some missing'].filter(Boolean);

	return faults.length ? element('span', 'alarm', faults.join(', ')) : 'none lost';
}

function showSummary(report) {
	const inputs = report.inputs.map(path => path.replace(/.*\/(?=.)/, '')).join(', ') ||
		'live producers';

	document.title = `${inputs} – ktrace report`;
	document.getElementById('summary').append(
		`${inputs}: ${counted(report.events, 'event')} in ${duration(report.duration)}, `,
		lossSummary(report));
}

function notesList(notes) {
	const list = some => element('ul', '', some.map(note => element('li', '', note)));
	const rest = notes.slice(FIRST_NOTES);

	if (rest.length < 2)
		return list(notes);
	return [list(notes.slice(0, FIRST_NOTES)),
		element('details', '', element('summary', '', `${rest.length} more`), list(rest))];
}

function showEmpty(report) {
	addSection('empty', 'No events', element('p', '',
		'The trace holds no events, or none that the options chose. ',
		'\'ktrace list\' shows which events a running program has switched on.'));
	// With no events at all, it is no news that the kernel's are missing.
	if ((report.warnings || []).length)
		addSection('notes', 'What limits the answer', notesList(report.warnings));
}

function showReport(report) {
	const { scatter = { points: [], bands: [] }, flame, baseline, omitted } = report;
	const addRows = (key, title, draw, least = 1) => {
		if ((report[key] || []).length >= least)
			addSection(key, title, draw(report[key], report), omitted[key]);
	};

	addRows('notes', 'What limits the answer', notesList);
	if (baseline)
		addSection('baseline', 'What changed', comparison(baseline), omitted.changes);
	addRows('instances', 'VMs', instancesTable, 2);
	if (scatter.points.length > 1)
		addSection('scatter', 'Latency over time', scatterPlot(scatter, report));
	addRows('slowest', 'Slowest requests', slowestRequests);
	if (scatter.bands.some(band => Object.keys(band.causes).length))
		addSection('causes', 'Causes', causesTable(scatter));
	addRows('groups', `By ${report.by}`, groupsTable);
	addRows('vcpus', 'vCPUs', vcpusTable);
	addRows('requests', 'Requests', namesTable);
	addRows('pairs', 'Requests', namesTable);
	addRows('flows', 'Flows', namesTable);
	addRows('spans', 'Spans', namesTable);
	addRows('functions', 'Functions', namesTable);
	if (flame.frames.length)
		addSection('flame', 'Flame graph', flameGraph(flame));
	addRows('counters', 'Counters', countersTable);
	addRows('exits', 'Exits by reason', exitsTable);
	addRows('accesses', 'Exits by address', exitsTable);
	addRows('about', 'How it was recorded', notesList);
}

function main() {
	const report = readReport();

	showSummary(report);
	if (report.events)
		showReport(report);
	else
		showEmpty(report);
	// The pictures have their heights once they are drawn.
	for (const canvas of document.querySelectorAll('canvas'))
		canvas.dispatchEvent(new Event('redraw'));
	const linked = document.getElementById(place.get('section') ||
		(place.get('request') ? 'slowest' : location.hash.slice(1)));

	if (linked)
		linked.scrollIntoView();
}

main();
