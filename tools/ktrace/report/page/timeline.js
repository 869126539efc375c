// SPDX-License-Identifier: MIT
// The timeline of one request. Times are in ns from its begin.
/* global element, button, count, duration, micros, threadName, nameColor, showTip, hideTip,
   legend */
/* exported timeline */

const GUTTER = 190;
const AXIS_HEIGHT = 22;
const LANE_HEIGHT = 19;
const THIN_LANE = 9;
const GROUP_GAP = 7;
const MOST_SPAN_LANES = 12;
const SHORTEST_VIEW = 100;

// A lane is { label, note, items, height, opensGroup }; an item is { from, until, label, tip }
// with either a fill, or the name of a color in the style sheet.
function stageLane(request) {
	const place = stage => ({
		from: stage.offset,
		until: stage.offset + stage.duration,
		label: stage.name.replace(' -> ', ' → '),
		tip: `${stage.name}\n${micros(stage.duration)} µs, ${stage.where}`,
		color: stage === request.stages[request.culprit] ? 'culprit' : 'stage',
	});
	const whole = { from: 0, until: request.total, label: '', tip: 'request', color: 'stage' };

	// A stage that came in pieces has no one place.
	return {
		label: 'Request',
		items: [whole, ...request.stages.filter(stage => stage.count === 1).map(place)],
		opensGroup: true,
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
		label: isLabelled ? item.name : '',
		tip: `${item.name}\n${duration(item.until - item.from)}`,
	}));
}

function layerLanes(track) {
	const lane = (note, names) => ({
		note,
		items: periods(track.layers.filter(slice => names.includes(slice[2])), true),
	});

	return [lane('guest', ['guest']), lane('KVM', ['kvm', 'halted', 'preempted']),
		lane('VMM', ['vmm'])];
}

// Each span takes the first lane that is free, which for spans that nest is their depth.
function spanLanes(spans) {
	const sorted = [...spans].sort((a, b) => a[0] - b[0] || b[1] - a[1]);
	const lanes = [];

	for (const [from, until, label, category] of sorted) {
		const tip = `${category}:${label}\n${duration(until - from)}`;
		let lane = lanes.find(other => other.end <= from);

		if (!lane && lanes.length < MOST_SPAN_LANES)
			lanes.push(lane = { note: lanes.length ? '' : 'spans', items: [] });
		lane = lane || lanes[lanes.length - 1];
		lane.end = until;
		lane.items.push({ from, until, label, tip, fill: nameColor(label) });
	}
	return lanes;
}

function eventLane(events) {
	const place = ([at, name, text]) => ({
		from: at, until: at, tip: `${name} ${text}\nat ${micros(at)} µs`, color: 'ink',
	});

	return { note: 'events', height: THIN_LANE + 3, items: events.map(place) };
}

// A guest's events have the thread ID of their vCPU.
function trackName(track, tracks) {
	const host = tracks.find(other => other.tid === track.tid && !other.in_guest);

	if (!track.in_guest)
		return threadName(track);
	return host && 'vcpu' in host ? `Guest on vCPU ${host.vcpu}` : `Guest (${track.tid})`;
}

function trackLanes(track, index, tracks) {
	const lanes = [
		...track.layers.length ? layerLanes(track) : [],
		...spanLanes(track.spans),
		{ note: 'state', height: THIN_LANE + 3, items: periods(track.states, false) },
		eventLane(track.events),
	].filter(lane => lane.items.length || track.layers.length && !lane.height);

	if (lanes.length)
		Object.assign(lanes[0], {
			label: trackName(track, tracks),
			opensGroup: true,
		});
	return lanes;
}

function layOut(request) {
	const all = request.timeline.tracks;
	const isOwn = track => all.some(other => other.own && other.tid === track.tid);
	const rank = track =>
		(isOwn(track) ? 0 : 2) + (track.in_guest || track.layers.length ? 0 : 1);
	// The request's own threads first, and each vCPU under its guest.
	const tracks = [...all].sort((a, b) =>
		rank(a) - rank(b) || a.tid - b.tid || (a.in_guest ? -1 : 1));
	const lanes = [stageLane(request), ...tracks.flatMap(trackLanes)];
	let top = AXIS_HEIGHT;

	for (const lane of lanes) {
		lane.height = lane.label ? LANE_HEIGHT : lane.height || LANE_HEIGHT;
		lane.top = top + (lane.opensGroup ? GROUP_GAP : 0);
		top = lane.top + lane.height;
	}
	return { lanes, height: top + 2 };
}

class Chart {
	constructor(request, onView) {
		Object.assign(this, layOut(request), { limits: request.timeline, onView });
		this.canvas = element('canvas');
		this.canvas.style.height = `${this.height}px`;
		this.canvas.tabIndex = 0;
		this.canvas.setAttribute('aria-label', 'Timeline; + and - zoom, and arrows pan');
		this.pen = this.canvas.getContext('2d');
		this.from = this.limits.from;
		this.until = Math.max(this.limits.until, this.from + SHORTEST_VIEW);
	}

	get scale() {
		return (this.canvas.clientWidth - GUTTER) / (this.until - this.from);
	}

	x(time) {
		return GUTTER + (time - this.from) * this.scale;
	}

	time(x) {
		return this.from + (x - GUTTER) / this.scale;
	}

	show(from, until) {
		const { limits } = this;
		const length = Math.max(Math.min(until - from, limits.until - limits.from),
			SHORTEST_VIEW);

		this.from = Math.max(Math.min(from, limits.until - length), limits.from);
		this.until = this.from + length;
		this.draw();
	}

	zoom(factor, pivot = (this.from + this.until) / 2) {
		factor = Math.min(factor, (this.until - this.from) / SHORTEST_VIEW);
		this.show(pivot - (pivot - this.from) / factor,
			pivot + (this.until - pivot) / factor);
	}

	pan(pixels) {
		this.show(this.from + pixels / this.scale, this.until + pixels / this.scale);
	}

	focus(from, length) {
		this.show(from - length / 10, from + length * 1.1);
	}

	color(name) {
		return this.colors[name] || (this.colors[name] =
			getComputedStyle(this.canvas).getPropertyValue(`--${name}`));
	}

	text(text, x, y, room) {
		const { pen } = this;
		let length = Math.min(text.length, Math.floor(room / 4));
		const cut = () => text.slice(0, length) + (length < text.length ? '…' : '');

		while (length > 0 && pen.measureText(cut()).width > room - 7)
			length--;
		if (length === text.length || length > 2)
			pen.fillText(cut(), x, y);
	}

	drawAxis() {
		const rough = 120 / this.scale;
		const power = 10 ** Math.floor(Math.log10(rough));
		const step = power * [1, 2, 5, 10].find(n => n * power >= rough);
		const [unit, name] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]
			.find(([size]) => size <= Math.max(step, 1));

		for (let n = Math.ceil(this.from / step); n * step <= this.until; n++) {
			this.pen.fillStyle = this.color('rule');
			this.pen.fillRect(Math.round(this.x(n * step)), 4, 1, this.height);
			this.pen.fillStyle = this.color('faint');
			this.text(`${count(n * step / unit + 0)} ${name}`, this.x(n * step) + 4, 12,
				this.canvas.clientWidth - this.x(n * step));
		}
	}

	drawItems(lane) {
		const { pen, scale, from, until } = this;

		for (const item of lane.items) {
			if (item.until < from || item.from > until)
				continue;
			const left = GUTTER + (Math.max(item.from, from) - from) * scale;
			const width = GUTTER + (Math.min(item.until, until) - from) * scale - left;

			pen.fillStyle = this.color('card');
			if (width > 4)
				pen.fillRect(left - 1, lane.top + 1, width + 1, lane.height - 2);
			pen.fillStyle = item.fill || this.color(item.color);
			pen.fillRect(left, lane.top + 1, width > 4 ? width - 1 : Math.max(width, 1),
				lane.height - 2);
			pen.fillStyle = this.color('on-fill');
			if (item.label && width > 24)
				this.text(item.label, left + 4, lane.top + lane.height / 2, width);
		}
	}

	drawLabels(lane) {
		const { pen } = this;
		const middle = lane.top + lane.height / 2;

		pen.fillStyle = this.color('rule');
		if (lane.opensGroup)
			pen.fillRect(0, lane.top - 4, this.canvas.clientWidth, 1);
		pen.fillStyle = this.color('ink');
		this.text(lane.label || '', 0, middle, GUTTER - 42);
		pen.fillStyle = this.color('faint');
		pen.textAlign = 'right';
		pen.fillText(lane.note || '', GUTTER - 6, middle);
		pen.textAlign = 'left';
	}

	draw() {
		const { canvas, pen } = this;

		if (canvas.clientWidth <= GUTTER)
			return;
		canvas.width = canvas.clientWidth * devicePixelRatio;
		canvas.height = this.height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = '11.5px system-ui, sans-serif';
		pen.textBaseline = 'middle';
		this.colors = {};
		this.drawAxis();
		for (const lane of this.lanes) {
			this.drawItems(lane);
			this.drawLabels(lane);
		}
		this.onView(this.from, this.until);
	}

	// What is drawn last lies on top; an item too thin to point at is found from close by.
	itemAt(x, y) {
		const lane = this.lanes.find(one => y >= one.top && y < one.top + one.height);
		const time = this.time(x);
		const near = reach => lane.items.findLast(item =>
			item.from - reach <= time && time <= item.until + reach);

		return lane && x >= GUTTER ? near(0) || near(4 / this.scale) : undefined;
	}
}

function listen(chart) {
	const { canvas } = chart;
	const keys = {
		'+': () => chart.zoom(2),
		'-': () => chart.zoom(0.5),
		'ArrowLeft': () => chart.pan(-100),
		'ArrowRight': () => chart.pan(100),
	};

	canvas.addEventListener('wheel', event => {
		if (event.offsetX < GUTTER)
			return;
		event.preventDefault();
		chart.zoom(1.002 ** -event.deltaY, chart.time(event.offsetX));
		chart.pan(event.deltaX);
	}, { passive: false });
	canvas.addEventListener('pointermove', event => {
		const item = !event.buttons && chart.itemAt(event.offsetX, event.offsetY);

		if (event.buttons)
			chart.pan(-event.movementX);
		if (item)
			showTip(event, item.tip);
		else
			hideTip();
	});
	canvas.addEventListener('pointerleave', hideTip);
	canvas.addEventListener('dblclick', event => {
		const item = chart.itemAt(event.offsetX, event.offsetY);

		if (item)
			chart.focus(item.from, item.until - item.from);
	});
	canvas.addEventListener('keydown', event => event.key in keys && keys[event.key]());
	new ResizeObserver(() => chart.draw()).observe(canvas);
}

function timeline(request) {
	const { from, until, omitted } = request.timeline;
	const view = element('span', 'hint view');
	const chart = new Chart(request, (start, end) => {
		view.textContent = `${duration(end - start)} in view. ` +
			'Scroll to zoom, drag to pan, double-click to fit.' +
			(omitted ? ` ${count(omitted)} small items are left out.` : '');
	});
	const { gap } = request;

	listen(chart);
	return element('div', 'timeline',
		element('div', 'row', element('h3', '', 'Timeline'), view,
			button('Zoom in', () => chart.zoom(2)),
			button('Zoom out', () => chart.zoom(0.5)),
			gap ? button('Gap', () => chart.focus(gap.offset, gap.duration)) : null,
			button('All', () => chart.show(from, until))),
		chart.canvas, legend(['guest', 'kvm', 'vmm', 'running', 'runnable', 'sleeping']));
}
