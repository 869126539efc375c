// SPDX-License-Identifier: MIT
// Builds the page from the report's JSON document.
/* global element, count, duration, namesTable, vcpusTable, exitsTable, flameGraph,
   slowestRequests */

function addSection(report, key, title, draw, isEmpty = !report[key].length) {
	if (isEmpty)
		return;
	const omitted = report.omitted[key];
	const link = element('a', '', title);
	const section = element('section', '', element('h2', '', title), draw(report[key]),
		omitted ? element('p', 'hint', `${count(omitted)} more need --top 0.`) : null);

	section.id = key;
	link.href = `#${key}`;
	document.getElementById('contents').append(link);
	document.getElementById('report').append(section);
}

function showSummary(report) {
	const inputs = report.inputs.map(path => path.replace(/.*\/(?=.)/, '')).join(', ') ||
		'live producers';

	document.title = `${inputs} – ktrace report`;
	document.getElementById('summary').append(
		`${inputs}: ${count(report.events)} events in ${duration(report.duration)}, `,
		report.lost ? element('span', 'alarm', `${count(report.lost)} lost`) : 'none lost');
}

function showReport(report) {
	const list = notes => element('ul', '', notes.map(note => element('li', '', note)));

	showSummary(report);
	addSection(report, 'slowest', 'Slowest requests', slowestRequests);
	addSection(report, 'notes', 'Lost, unfinished or not recorded', list);
	addSection(report, 'vcpus', 'vCPUs', vcpusTable);
	addSection(report, 'pairs', 'Requests', namesTable);
	addSection(report, 'flows', 'Flows', namesTable);
	addSection(report, 'spans', 'Spans', namesTable);
	addSection(report, 'functions', 'Functions', namesTable);
	addSection(report, 'flame', 'Flame graph', flameGraph, !report.flame.frames.length);
	addSection(report, 'exits', 'Exits by reason', exitsTable);
	addSection(report, 'accesses', 'Exits by address', exitsTable);
}

showReport(JSON.parse(document.getElementById('data').textContent));
