// SPDX-License-Identifier: MIT
// The timeline of one request, and how the reader moves about in it.
/* global Chart, Scale, timelineGroups, element, button, counted, duration, showTip, hideTip,
   legend, place */
/* exported Timeline */

// More threads than these, that the request did not pass through, show only when asked for.
const FEW_OTHER_THREADS = 4;
const DRAG_PIXELS = 4;

function omissions({ omitted_own: own, omitted_events: events, omitted_slices: slices }) {
	const parts = [slices && counted(slices, 'short slice'),
		own && counted(own, 'event') + ' between the request\'s steps',
		events && counted(events, 'other event')].filter(Boolean);

	return parts.length ? `Left out where they crowd: ${parts.join(', ')}.` : '';
}

class Timeline {
	// link is the request's name in the address.
	constructor(request, link) {
		Object.assign(this, timelineGroups(request), { request, link });
		this.scale = new Scale(request);
		this.chart = new Chart(this.scale);
		this.view = element('span', 'hint view');
		this.legend = element('div');
		this.details = element('p', 'details');
		this.details.setAttribute('role', 'status');
		this.stretchButton = button('Stretch short stages', () => this.move(scale =>
			scale.stretch(!scale.isStretched)));
		this.stretchButton.hidden = !this.scale.canStretch;
		this.othersButton = button(counted(this.others.length, 'other thread'), () =>
			this.move(() => this.showsOthers = !this.showsOthers));
		this.othersButton.hidden = !this.others.length;
		this.listenToPointer();
		this.listenToKeys();
		this.node = element('div', 'timeline', this.controls(), this.chart.canvas,
			this.details, element('div', 'row', this.legend,
				element('span', 'hint omitted', omissions(request.timeline))));
	}

	controls() {
		const { gap } = this.request;
		const mover = (label, change) => button(label, () => this.move(change));
		const fitGap = scale => scale.fit(gap.offset, gap.offset + gap.duration);

		return element('div', 'row', element('h3', '', 'Timeline'), this.view,
			this.stretchButton, this.othersButton,
			mover('Zoom in', scale => scale.zoom(2)),
			mover('Zoom out', scale => scale.zoom(0.5)),
			gap && mover('Gap', fitGap),
			mover('All', scale => scale.show(scale.first, scale.last)));
	}

	// Takes the view from the address.
	restore() {
		const { request, scale } = this;
		const flag = (key, usual) =>
			place.get(key) === null ? usual : place.get(key) === '1';
		const [from, until] = [place.number('from'), place.number('until')];

		this.showsOthers = flag('others',
			!request.found && this.others.length <= FEW_OTHER_THREADS);
		scale.stretch(flag('stretch', request.found && scale.hasSlivers));
		if (from < until)
			scale.showTimes(from, until);
		this.draw();
	}

	move(change) {
		const { scale } = this;

		change(scale);
		this.draw();
		place.note({
			request: this.link,
			section: null,
			from: scale.isWhole ? null : Math.round(scale.from),
			until: scale.isWhole ? null : Math.round(scale.until),
			stretch: Number(scale.isStretched),
			others: Number(this.showsOthers),
		});
	}

	draw() {
		const { scale, chart } = this;
		const groups = this.showsOthers ? [...this.own, ...this.others] : this.own;

		if (groups.length !== chart.groups.length) {
			const items = groups.flatMap(group => group.lanes)
				.flatMap(lane => lane.items);

			this.legend.replaceChildren(legend([...items.map(item => item.color),
				items.some(item => item.isCulprit) && 'culprit']));
		}
		chart.groups = groups;
		chart.draw();
		this.view.textContent = `${duration(scale.until - scale.from)} in view` +
			(scale.isStretched ? ', not to scale' : '') +
			'. Scroll to zoom, drag to pan.';
		this.stretchButton.setAttribute('aria-pressed', scale.isStretched);
		this.othersButton.setAttribute('aria-pressed', this.showsOthers);
	}

	select(item) {
		const { chart } = this;

		chart.selected = item;
		this.details.textContent = item ? item.tip.replace('\n', ': ') : '';
		if (item && !chart.isInView(item))
			this.move(scale => scale.pan(scale.partAt(item.from) - 0.5));
		chart.draw();
	}

	fit(item) {
		if (item)
			this.move(scale => scale.fit(item.from, item.until));
	}

	selectedLane() {
		return this.chart.lanes.find(lane => lane.items.includes(this.chart.selected));
	}

	// To the item nearest in time. The first choice is the culprit.
	stepLane(step) {
		const { lanes, selected } = this.chart;
		const lane = lanes[lanes.indexOf(this.selectedLane()) + step];
		const middle = item => (item.from + item.until) / 2;
		const distance = item =>
			Math.max(item.from - middle(selected), middle(selected) - item.until, 0);
		const nearer = (a, b) => distance(b) <= distance(a) ? b : a;
		const stages = lanes[0].items;

		if (!selected)
			this.select(stages.find(item => item.isCulprit) || stages[0]);
		else if (lane)
			this.select(lane.items.reduce(nearer));
	}

	stepItem(step) {
		const lane = this.selectedLane();
		const items = lane ? [...lane.items].sort((a, b) => a.from - b.from) : [];
		const next = items[items.indexOf(this.chart.selected) + step];

		if (!lane)
			this.move(scale => scale.pan(step / 10));
		else if (next)
			this.select(next);
	}

	listenToKeys() {
		const keys = {
			'+': () => this.move(scale => scale.zoom(2)),
			'-': () => this.move(scale => scale.zoom(0.5)),
			'ArrowLeft': () => this.stepItem(-1),
			'ArrowRight': () => this.stepItem(1),
			'ArrowUp': () => this.stepLane(-1),
			'ArrowDown': () => this.stepLane(1),
			'Enter': () => this.fit(this.chart.selected),
			'Escape': () => this.select(null),
		};

		this.chart.canvas.addEventListener('keydown', event => {
			if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey)
				return;
			event.preventDefault();
			keys[event.key]();
		});
	}

	onWheel(event) {
		const { gutter, room } = this.chart;

		// With nothing left to zoom out to, the wheel scrolls the page.
		if (event.offsetX < gutter || this.scale.isWhole && event.deltaY > 0)
			return;
		event.preventDefault();
		this.move(scale => {
			scale.zoom(1.002 ** -event.deltaY, (event.offsetX - gutter) / room);
			scale.pan(event.deltaX / room);
		});
	}

	listenToPointer() {
		const { chart } = this;
		const on = (type, listener) =>
			chart.canvas.addEventListener(type, listener, { passive: false });
		let pressedAt, lastX;

		on('wheel', event => this.onWheel(event));
		on('pointerdown', event => pressedAt = lastX = event.clientX);
		on('pointermove', event => {
			const item = !event.buttons && chart.itemAt(event);

			if (event.buttons && lastX !== undefined)
				this.move(scale => scale.pan((lastX - event.clientX) / chart.room));
			lastX = event.clientX;
			if (item)
				showTip(event, item.tip);
			else
				hideTip();
		});
		on('pointerleave', hideTip);
		on('click', event => {
			if (Math.abs(event.clientX - pressedAt) <= DRAG_PIXELS)
				this.select(chart.itemAt(event));
		});
		on('dblclick', event => this.fit(chart.itemAt(event)));
	}
}
