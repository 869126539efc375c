// SPDX-License-Identifier: MIT
// What a request's timeline holds. Times are in ns from the request's begin.
//
// A group is { label, lanes }: the request, or a guest, a thread or a disk. A lane is
// { note, items, isThin }. An item is { from, until, tip }, with either a fill or the name of a
// color in the style sheet, and perhaps labels, from the longest form to the shortest.
/* global MEANINGS, count, counted, duration, micros, threadName, nameColor, nameForms */
/* exported stageName, stageMeaning, culpritOf, timelineGroups */

const MOST_SPAN_LANES = 12;

function stageName(stage) {
	return stage.name.replace(' -> ', ' → ');
}

function culpritOf(request) {
	return request.ordinary ? null : request.stages[request.culprit];
}

function stageColor({ cause, where }) {
	return cause.kind === 'disk' || cause.kind === 'stopped' ? cause.kind : where;
}

function stageMeaning(stage) {
	const { device, holder } = stage.cause;
	const meaning = MEANINGS[stageColor(stage)];

	if (holder && meaning === MEANINGS.cpu_wait)
		return `${meaning}, held by ${threadName(holder)}` +
			(holder.instance ? ` of vm "${holder.instance}"` : '');
	return device ? `${meaning} ${device}` : meaning;
}

function stageItem(stage, request) {
	const median = stage.median === null ? '' : ` (median ${duration(stage.median)})`;
	const lost = stage.lost ? `, ${counted(stage.lost, 'record')} lost` : '';
	const forms = stage.to ? nameForms(stage.to).map(to => `→${to}`) : nameForms(stage.name);

	return {
		stage,
		from: stage.offset,
		until: stage.offset + stage.duration,
		labels: [stageName(stage), ...forms],
		tip: `${stageName(stage)}\n${duration(stage.duration)}${median}, ` +
			`mostly ${stageMeaning(stage)}${lost}`,
		color: stageColor(stage),
		isCulprit: stage === culpritOf(request),
	};
}

// A stage on the lane of whoever had the request then.
function visitItem(item) {
	const time = duration(item.until - item.from);

	return { ...item, labels: [`${time}, ${stageMeaning(item.stage)}`, time], isVisit: true };
}

function eventItem([at, name, text, isOwn]) {
	const tip = `${name}${text && ` ${text}`}\nat ${micros(at)} µs`;

	return { from: at, until: at, tip, color: isOwn ? 'ink' : 'faint', isOwn };
}

function gapItem(gap) {
	const time = duration(gap.duration);

	return {
		from: gap.offset,
		until: gap.offset + gap.duration,
		labels: [`largest gap, ${time}`, time],
		tip: `largest gap\n${time}, between ${gap.from} and ${gap.to}`,
		color: 'gap',
	};
}

function lossItem([at, lost, who]) {
	const what = lost ? `${who} lost ${counted(lost, 'record')}` : 'a break in the trace';

	return {
		from: at,
		until: at,
		labels: [lost ? `${count(lost)} lost` : 'break'],
		tip: `${what}\nat ${micros(at)} µs`,
		color: 'loss',
	};
}

function requestGroup(request, stages) {
	const { timeline, gap, total } = request;
	const whole = { from: 0, until: total, tip: `request\n${duration(total)}`, color: 'stage' };
	// The events around the gap are kept apart from the timeline's, and are never thinned out.
	const aroundGap = (gap ? [...gap.before, ...gap.after] : [])
		.filter(event => !timeline.edges.some(([at]) => at === event.offset))
		.map(event => [event.offset, event.name, event.text, true]);

	return {
		label: 'Request',
		lanes: [
			{ note: 'stages', items: [whole, ...stages] },
			{ note: 'events', items: [...timeline.edges, ...aroundGap].map(eventItem),
				isThin: true },
			{ note: 'gap', items: gap ? [gapItem(gap)] : [] },
			{ note: 'lost', items: timeline.losses.map(lossItem) },
		],
	};
}

// Joins slices of one kind that touch.
function periods(slices, isLabelled) {
	const items = [];

	for (const [from, until, name, reason] of slices) {
		const label = name + (reason ? `: ${reason}` : '');
		const last = items[items.length - 1];

		if (last && last.name === label && last.until === from)
			last.until = until;
		else
			items.push({ from, until, name: label, color: name });
	}
	return items.map(item => ({
		...item,
		labels: isLabelled ? [item.name] : null,
		tip: `${item.name}\n${duration(item.until - item.from)}`,
	}));
}

// A vCPU that only starts and ends a disk request needs no lane for each layer.
function layerLanes(track, isBrief) {
	const lane = (note, names) => ({
		note,
		items: periods(track.layers.filter(slice => names.includes(slice[2])), true),
	});

	if (isBrief)
		return [{ note: 'state', items: periods(track.layers, false), isThin: true }];
	return [lane('guest', ['guest']), lane('KVM', ['kvm', 'halted', 'preempted']),
		lane('VMM', ['vmm'])];
}

// Each span takes the first lane that is free, which for spans that nest is their depth.
function spanLanes(spans) {
	const sorted = [...spans].sort((a, b) => a[0] - b[0] || b[1] - a[1]);
	const looks = new Map([...new Set(spans.map(span => span[2]))].map(name =>
		[name, { labels: nameForms(name), fill: nameColor(name) }]));
	const lanes = [];

	for (const [from, until, name, category] of sorted) {
		const tip = `${category}:${name}\n${duration(until - from)}`;
		let lane = lanes.find(other => other.end <= from);

		if (!lane && lanes.length < MOST_SPAN_LANES)
			lanes.push(lane = { note: lanes.length ? '' : 'spans', items: [] });
		lane = lane || lanes[lanes.length - 1];
		lane.end = until;
		lane.items.push({ from, until, tip, ...looks.get(name) });
	}
	return lanes;
}

function isSameThread(a, b) {
	return Boolean(b) && a.tid === b.tid && a.in_guest === b.in_guest;
}

// A guest that is tied to a vCPU has that thread's ID.
function trackName(track, tracks) {
	const host = tracks.find(other =>
		other.tid === track.tid && other.pid === track.pid && 'vcpu' in other);

	if (!track.in_guest)
		return threadName(track);
	return host ? `Guest on vCPU ${host.vcpu}` : `Guest: ${threadName(track)}`;
}

function trackGroup(track, request, visits) {
	const isBrief = request.found && track.layers.length > 0;
	const states = isBrief ? [] : track.states;

	return {
		label: trackName(track, request.timeline.tracks),
		lanes: [
			{ note: 'request', items: visits },
			...layerLanes(track, isBrief),
			...spanLanes(track.spans),
			{ note: 'state', items: periods(states), isThin: true },
			{ note: 'events', items: track.events.map(eventItem), isThin: true },
		],
	};
}

// A disk request's stage is all in the disk. Of any other, only its thread's waits for it are.
function diskItems(item, request) {
	const { thread, cause } = item.stage;
	const track = request.timeline.tracks.find(one => isSameThread(one, thread));
	const isWait = ([from, until, name]) =>
		name === 'disk' && until > item.from && from < item.until;

	if (request.found)
		return [visitItem(item)];
	return periods(track ? track.states.filter(isWait) : []).map(wait => {
		const time = duration(wait.until - wait.from);

		return { ...wait, labels: [time], tip: `disk ${cause.device}\n${time}` };
	});
}

function diskGroups(request, stages) {
	const deviceOf = item => item.stage.cause.device;

	return [...new Set(stages.map(deviceOf))].filter(Boolean).map(device => ({
		label: `Disk ${device}`,
		lanes: [{
			note: 'request',
			items: stages.filter(item => deviceOf(item) === device)
				.flatMap(item => diskItems(item, request)),
		}],
	}));
}

// A disk request has one track for its guest: that of the task which made it. It takes in the
// task's spans from another input, and the interrupt, which ran on whichever task it found.
function withIssuer(tracks) {
	const ownEvents = track => track.in_guest ? track.events.filter(event => event[3]) : [];
	const first = tracks.find(track => ownEvents(track).some(([at]) => at === 0));
	const isIssuer = track => isSameThread(track, first);
	const rest = tracks.filter(track => !isIssuer(track));

	if (!first)
		return rest;
	return [...rest, {
		...first,
		own: true,
		spans: tracks.filter(isIssuer).flatMap(track => track.spans),
		events: tracks.flatMap(track => isIssuer(track) ? track.events : ownEvents(track)),
	}];
}

// The timeline's tracks, and an empty one for any thread of a stage that it lacks.
function allTracks(request) {
	const { timeline, found } = request;
	const tracks = found ? withIssuer(timeline.tracks) : [...timeline.tracks];

	for (const { thread } of request.stages) {
		if (thread.tid && !tracks.some(track => isSameThread(track, thread)))
			tracks.push({ ...thread, own: true, states: [], layers: [], spans: [],
				events: [] });
	}
	return tracks;
}

// From the guest down, in the order in which the request came to them.
function sortTracks(tracks, request) {
	const layer = track => track.in_guest ? 0 : track.layers.length ? 1 : 2;
	const arrival = track =>
		request.stages.findIndex(stage => isSameThread(track, stage.thread));

	return tracks.sort((a, b) =>
		layer(a) - layer(b) || arrival(a) - arrival(b) || a.tid - b.tid);
}

// Whether a stage names the thread as one that held it up.
function isBlamed(track, request) {
	return request.stages.some(({ cause, meanwhile = {} }) =>
		isSameThread(track, cause.holder) || isSameThread(track, meanwhile.thread));
}

function withoutEmpty(groups) {
	const hasItems = lane => lane.items.length;

	return groups.map(group => ({ ...group, lanes: group.lanes.filter(hasItems) }))
		.filter(group => group.lanes.length);
}

// The groups that the request passed through or that held it up, and the others.
function timelineGroups(request) {
	// A stage that came in pieces has no one place.
	const stages = request.stages.filter(stage => stage.count === 1)
		.map(stage => stageItem(stage, request));
	const tracks = sortTracks(allTracks(request), request);
	const issuer = request.found && tracks.find(track => track.own && track.in_guest);
	const staysPut = !request.found && tracks.filter(track => track.own).length === 1;
	const isWith = (track, { thread, cause }) => {
		if (staysPut || request.found && cause.device)
			return false;
		if (issuer && cause.kind === 'guest')
			return track === issuer;
		return isSameThread(track, thread);
	};
	const group = track => trackGroup(track, request,
		stages.filter(item => isWith(track, item.stage)).map(visitItem));
	const rest = tracks.filter(track => !track.own);

	return {
		own: withoutEmpty([requestGroup(request, stages),
			...tracks.filter(track => track.own).map(group),
			...diskGroups(request, stages),
			...rest.filter(track => isBlamed(track, request)).map(group)]),
		others: withoutEmpty(rest.filter(track => !isBlamed(track, request)).map(group)),
	};
}
