// SPDX-License-Identifier: MIT
// The slowest requests, one at a time.
/* global LAYERS, STATES, element, button, count, duration, micros, percent, fullName, threadName,
   splitBar, table, timeline */
/* exported slowestRequests */

function stageBars(stage, longest) {
	const median = element('div', 'bar median');

	median.style.width = percent(stage.median || 0, longest);
	return [splitBar(stage.vcpu || stage, stage.vcpu ? LAYERS : STATES, longest), median];
}

function stagesTable(request) {
	const { stages } = request;
	const total = { name: 'total', duration: request.total, median: request.median };
	const longest = Math.max(...stages.map(stage => Math.max(stage.duration, stage.median)));
	const ofStage = show => row => row === total ? '' : show(row);
	const name = row =>
		row.name.replace(' -> ', ' → ') + (row.count > 1 ? ` ×${count(row.count)}` : '');
	const state = key => ({
		title: key[0].toUpperCase() + key.slice(1),
		show: ofStage(stage => micros(stage[key])),
	});
	const where = stage => stage.where + (stage.span ? `, in ${fullName(stage.span)}` : '');
	const rowStyle = row =>
		row === total ? 'total' : row === stages[request.culprit] ? 'culprit' : '';

	return table([
		{ title: 'Stage', style: 'left', show: name },
		{ title: 'Time, µs', show: row => micros(row.duration) },
		{ title: 'Median', show: row => micros(row.median) },
		{ title: '', style: 'wide', show: ofStage(stage => stageBars(stage, longest)) },
		...STATES.filter(key => stages.some(stage => stage[key])).map(state),
		{ title: 'Thread', style: 'left', show: ofStage(row => threadName(row.thread)) },
		{ title: 'Where', style: 'left', show: ofStage(where) },
	], [...stages, total], { rowStyle });
}

function gapEvents(gap) {
	const edges = [gap.before[gap.before.length - 1], gap.after[0]];
	const inside = [...gap.inside];
	const name = event =>
		event.name + (/^(begin|end)$/.test(event.kind) ? ` ${event.kind}` : '');
	const ofEvent = show => row => row.name === undefined ? '' : show(row);
	const rowStyle = row =>
		inside.includes(row) ? 'inside' : edges.includes(row) ? 'culprit' : '';

	if (gap.omitted)
		inside.splice(inside.length / 2, 0, { text: `(${count(gap.omitted)} more)` });
	return [
		element('h3', '', `Largest gap: ${micros(gap.duration)} µs, `,
			`between ${gap.from} and ${gap.to}`),
		table([
			{ show: ofEvent(event => `+${micros(event.offset)} µs`) },
			{ style: 'left', show: ofEvent(threadName) },
			{ style: 'left', show: ofEvent(name) },
			{ style: 'left', show: event => event.text },
		], [...gap.before, ...inside, ...gap.after],
		{ rowStyle, style: 'events', bare: true }),
	];
}

function requestDetails(request) {
	const { text } = request.first;
	const began = `It began at ${(Math.floor(request.ts / 1e3) / 1e6).toFixed(6)}`;

	return element('div', '',
		element('div', 'verdict', element('strong', '', request.headline),
			element('p', '', request.verdict),
			element('p', 'hint', text ? `${began}: ${text}` : `${began}.`)),
		stagesTable(request), request.timeline ? timeline(request) : null,
		request.gap ? gapEvents(request.gap) : null);
}

function slowestRequests(requests) {
	const details = element('div');
	const buttons = requests.map((request, i) => button(
		[element('small', '', `#${count(request.number)}`), duration(request.total)],
		() => choose(i)));

	function choose(index) {
		buttons.forEach((node, i) => node.setAttribute('aria-pressed', i === index));
		details.replaceChildren(requestDetails(requests[index]));
	}

	choose(0);
	return [element('div', 'row picker', buttons), details];
}
