// SPDX-License-Identifier: MIT
// The slowest requests, one at a time.
/* global LAYERS, STATES, CAUSES, MEANINGS, Timeline, element, button, count, counted, duration,
   micros, percent, fullName, threadName, shortName, nameForms, timeByCause, splitBar, swatch,
   legend, table, nameColumn, stageName, stageMeaning, culpritOf, withShortNames, place */
/* exported requestLinks, chosenRequest, openRequest, slowestRequests */

// A longer table of stages is folded: to the culprit's neighbours, the longest, and both ends.
const MOST_STAGES = 16;
const CULPRIT_NEIGHBOURS = 2;
const LONGEST_STAGES = 4;

// Each request's name in the address: its number, and a suffix if a slower one has that too.
function requestLinks(requests) {
	const seen = new Map();

	return requests.map(({ number }) => {
		seen.set(number, (seen.get(number) || 0) + 1);
		return seen.get(number) > 1 ? `${number}-${seen.get(number)}` : `${number}`;
	});
}

// -1 if the address names none of them.
function chosenRequest(links) {
	return links.indexOf(place.get('request'));
}

function openRequest(link) {
	place.go({ request: link, section: null, from: null, until: null, stretch: null,
		others: null });
}

// The times that a stage's bar is divided into, and their keys.
function stageParts(stage, request) {
	if (request.found)
		return [timeByCause(stage), CAUSES];
	return stage.vcpu ? [stage.vcpu, LAYERS] : [stage, STATES];
}

function stageBars(stage, request, longest) {
	const median = element('div', 'bar median');

	median.style.width = percent(stage.median || 0, longest);
	return [splitBar(...stageParts(stage, request), longest), median];
}

// Each run of stages that is left out becomes one row with their sum.
function foldStages(rows, { stages, culprit }) {
	const longest = [...stages].sort((a, b) => b.duration - a.duration)
		.slice(0, LONGEST_STAGES);
	const isShown = (row, i) => !i || i >= stages.length - 1 || longest.includes(row) ||
		Math.abs(i - culprit) <= CULPRIT_NEIGHBOURS;
	const runs = [];

	if (stages.length <= MOST_STAGES)
		return rows;
	rows.forEach((row, i) => {
		if (isShown(row, i) || isShown(rows[i - 1], i - 1))
			runs.push([]);
		runs[runs.length - 1].push(row);
	});
	return runs.map(run => run.length === 1 ? run[0] : {
		name: `⋯ ${counted(run.length, 'stage')}`,
		duration: run.reduce((sum, stage) => sum + stage.duration, 0),
		median: run.reduce((sum, stage) => sum + stage.median, 0),
		style: 'inside',
	});
}

function spanName(span) {
	return span.name.includes('::') ? nameForms(span.name).pop() : fullName(span);
}

function stagesTable(request) {
	const { stages, found } = request;
	const total =
		{ name: 'total', duration: request.total, median: request.median, style: 'total' };
	const longest = Math.max(...stages.map(stage => Math.max(stage.duration, stage.median)));
	const ofStage = (title, style, show) =>
		({ title, style, show: row => row.style ? '' : show(row) });
	const name = row => stageName(row) + (row.count > 1 ? ` ×${count(row.count)}` : '');
	const state = key => ofStage(key[0].toUpperCase() + key.slice(1), 'extra',
		stage => micros(stage[key]));
	const who = ({ thread, cause }) => found && cause.device ? `disk ${cause.device}` :
		thread.tid ? threadName(thread) : '';
	const where = stage => (found ? stageMeaning(stage) : stage.where) +
		(stage.span ? `, in ${spanName(stage.span)}` : '') +
		(stage.lost ? `, ${count(stage.lost)} lost` : '');
	const keys = stages.flatMap(stage => {
		const [times, all] = stageParts(stage, request);

		return all.filter(key => times[key]);
	});

	return [table([
		{ ...nameColumn('Stage', stages, name), text: null },
		{ title: 'Time, µs', show: row => micros(row.duration) },
		{ title: 'Median', show: row => micros(row.median) },
		ofStage('', 'wide', stage => stageBars(stage, request, longest)),
		...found ? [] : STATES.filter(key => stages.some(stage => stage[key])).map(state),
		ofStage(found ? 'Thread or disk' : 'Thread', 'left who', who),
		ofStage(found ? 'Mostly' : 'Where', 'left where', where),
		...found ? [] : [ofStage('Cause', 'left extra', stage => stage.cause.kind)],
	], [...stages, total], {
		style: 'stages',
		fold: rows => foldStages(rows, request),
		foldedWhat: counted(stages.length, 'stage'),
		rowStyle: row => row.style || (row === culpritOf(request) ? 'culprit' : ''),
	}), legend([...keys, 'median'])];
}

function gapEvents(gap) {
	const edges = [gap.before[gap.before.length - 1], gap.after[0]];
	const inside = [...gap.inside];
	const name = event =>
		shortName(event.name) + (/^(begin|end)$/.test(event.kind) ? ` ${event.kind}` : '');
	const ofEvent = show => row => row.name === undefined ? '' : show(row);
	const rowStyle = row =>
		inside.includes(row) ? 'inside' : edges.includes(row) ? 'edge' : '';

	if (gap.omitted)
		inside.splice(inside.length / 2, 0, { text: `(${count(gap.omitted)} more)` });
	return [
		element('h3', '', `Largest gap: ${micros(gap.duration)} µs, `,
			`between ${shortName(gap.from)} and ${shortName(gap.to)}`),
		table([
			{ show: ofEvent(event => `+${micros(event.offset)} µs`) },
			{ style: 'left', show: ofEvent(threadName) },
			{ style: 'left name', show: ofEvent(name) },
			{ style: 'left', show: event => event.text },
		], [...gap.before, ...inside, ...gap.after],
		{ rowStyle, style: 'events', bare: true, fold: all => all }),
	];
}

function verdictBox(request) {
	const { text } = request.first;
	const names = [request, ...request.stages]
		.flatMap(({ name, from, to, span = {} }) => [name, from, to, span.name]);
	const began = `It began at ${(Math.floor(request.ts / 1e3) / 1e6).toFixed(6)}`;

	return element('div', request.ordinary ? 'verdict calm' : 'verdict',
		element('strong', '', withShortNames(request.headline, names)),
		element('p', '', withShortNames(request.verdict, names)),
		element('p', 'hint', text ? `${began}: ${text}` : `${began}.`));
}

// It says what the request is, how long it took, and why.
function requestButton(request, link, namesVm) {
	const { kind } = request.cause;
	const vm = namesVm && request.instance ? `${request.instance}: ` : null;
	const node = button([
		element('span', 'what', vm,
			`${nameForms(request.name).pop()} #${count(request.number)}`),
		element('strong', '', duration(request.total)),
		element('small', '', request.ordinary ? 'ordinary' :
			kind === 'unknown' ? 'cause unknown' : [swatch(kind), MEANINGS[kind]]),
	], () => openRequest(link));

	node.title = request.headline;
	return node;
}

function centerIn(row, node) {
	row.scrollTo(node.offsetLeft - (row.clientWidth - node.offsetWidth) / 2, 0);
}

function slowestRequests(requests) {
	const links = requestLinks(requests);
	const namesVm = new Set(requests.map(request => request.instance)).size > 1;
	const buttons = requests.map((request, i) => requestButton(request, links[i], namesVm));
	const picker = element('div', 'picker', buttons);
	const stray = element('p', 'alarm',
		'The link names a request that this page does not have. This is the slowest.');
	const details = element('div');
	let shown, timeline;

	function show(index) {
		const request = requests[index];

		shown = index;
		timeline = request.timeline && new Timeline(request, links[index]);
		buttons.forEach((node, i) => node.setAttribute('aria-pressed', i === index));
		details.replaceChildren(element('div', '', verdictBox(request),
			timeline ? timeline.node :
				element('p', 'hint', 'Only slower requests have a timeline.'),
			...stagesTable(request), request.gap ? gapEvents(request.gap) : null));
		requestAnimationFrame(() => centerIn(picker, buttons[index]));
	}

	place.watch(() => {
		const index = chosenRequest(links);

		stray.hidden = index >= 0 || place.get('request') === null;
		if (Math.max(index, 0) !== shown)
			show(Math.max(index, 0));
		if (timeline)
			timeline.restore();
	});
	return [picker, stray, details];
}
