// SPDX-License-Identifier: MIT
// Draws the groups of lanes.js at a Scale.
/* global Picture, timeTicks, micros */
/* exported Chart */

const GUTTER = 210;
const NOTE_WIDTH = 56;
// A narrower chart has each group's label on a line of its own.
const NARROW_CHART = 640;
const AXIS_HEIGHT = 22;
const LANE_HEIGHT = 21;
const THIN_LANE = 12;
const GROUP_GAP = 9;
const ITEM_REACH = 6;

class Chart extends Picture {
	constructor(scale) {
		super('Timeline. + and - zoom. Up and down choose a lane, left and right an item ' +
			'in it, and Enter zooms to that. Without a choice, left and right pan.');
		Object.assign(this, { scale, groups: [], lanes: [], selected: null });
	}

	layOut() {
		let top = AXIS_HEIGHT;

		this.isNarrow = this.canvas.clientWidth < NARROW_CHART;
		this.gutter = this.isNarrow ? NOTE_WIDTH : GUTTER;
		this.lanes = this.groups.flatMap(group => group.lanes);
		for (const group of this.groups) {
			group.top = top + GROUP_GAP;
			top = group.top + (this.isNarrow ? LANE_HEIGHT - 3 : 0);
			for (const lane of group.lanes) {
				lane.top = top;
				lane.height = lane.isThin ? THIN_LANE : LANE_HEIGHT;
				top += lane.height;
			}
			top = Math.max(top, group.top + LANE_HEIGHT - 4);
		}
		this.height = top + 4;
	}

	get room() {
		return this.width - this.gutter;
	}

	// Far outside the view, a coordinate would be too large to draw with.
	x(time) {
		const part = Math.max(Math.min(this.scale.partAt(time), 1.1), -0.1);

		return this.gutter + part * this.room;
	}

	isInView(item) {
		return item.until >= this.scale.from && item.from <= this.scale.until;
	}

	drawAxis() {
		const { from, until, edges, isStretched } = this.scale;
		const inView = isStretched ? edges.filter(at => at >= from && at <= until) : [];
		const ticks = inView.length > 1 ? inView.map(at => [at, `${micros(at)} µs`]) :
			timeTicks(from, until, (until - from) * 100 / this.room);
		let free = 0;

		for (const [at, label] of ticks) {
			const x = Math.round(this.x(at));
			const end = x + 4 + this.pen.measureText(label).width;
			const isLabelled = x >= free && end <= this.width;

			this.box('rule', x, isLabelled ? 4 : AXIS_HEIGHT, 1, this.height);
			if (isLabelled) {
				this.text('faint', [label], x + 4, 12);
				free = end + 2;
			}
		}
	}

	outline(color, item, lane) {
		const left = this.x(item.from);
		const width = this.x(item.until) - left;
		const more = Math.max(8 - width, 0);

		// The line stands on the page's own color, whatever the item's is.
		for (const [ink, lineWidth] of [['card', 4], [color, 2]]) {
			Object.assign(this.pen, { strokeStyle: this.color(ink), lineWidth });
			this.pen.strokeRect(left - more / 2, lane.top, width + more,
				lane.height - 1);
		}
	}

	drawEvent(item, lane) {
		const { pen } = this;
		const x = this.x(item.from);
		const y = lane.top + lane.height / 2;

		if (item.color === 'loss') {
			this.box('loss', x - 1, lane.top, 2, this.height);
			this.box('loss', x - 4, lane.top + 1, 8, lane.height - 2);
		} else if (item.isOwn) {
			pen.fillStyle = this.color(item.color);
			pen.beginPath();
			for (const [right, down] of [[0, -4.5], [4, 0], [0, 4.5], [-4, 0]])
				pen.lineTo(x + right, y + down);
			pen.fill();
		} else {
			this.box(item.color, x, y - 3, 1, 6);
		}
	}

	// The gap is a time in which nothing happened, so it is a measure and not a bar.
	drawGap(item, lane) {
		const [left, right] = [this.x(item.from), this.x(item.until)];

		this.box('gap', left, lane.top + lane.height - 3, right - left, 2);
		for (let y = lane.top + 2; y < this.height; y += 7) {
			this.box('gap', left, y, 1, 4);
			this.box('gap', right - 1, y, 1, 4);
		}
	}

	drawBar(item, lane) {
		const left = this.x(item.from);
		const width = this.x(item.until) - left;
		const inset = lane.isThin ? 3 : 1;
		const [top, height] = [lane.top + inset, lane.height - 2 * inset];

		if (width > 4)
			this.box('card', left - 1, top, width + 1, height);
		this.pen.fillStyle = item.fill || this.color(item.color);
		this.pen.fillRect(left, top, width > 4 ? width - 1 : Math.max(width, 1), height);
	}

	drawLabel(item, lane) {
		const left = Math.max(this.x(item.from), this.gutter);
		const width = Math.min(this.x(item.until), this.width) - left;
		const middle = lane.top + lane.height / 2;

		if (item.color === 'loss' && lane.items.length === 1)
			this.text('ink', item.labels, left + 8, middle, this.width - left - 8);
		else if (width > 24)
			this.text(item.color === 'gap' ? 'gap' : 'on-fill', item.labels, left + 4,
				middle, width - 7);
	}

	drawLane(lane) {
		const items = lane.items.filter(item => this.isInView(item));

		for (const item of items) {
			if (item.color === 'gap')
				this.drawGap(item, lane);
			else if (item.color === 'loss' || 'isOwn' in item)
				this.drawEvent(item, lane);
			else
				this.drawBar(item, lane);
			if (item.labels)
				this.drawLabel(item, lane);
		}
		for (const item of items.filter(one => one.isCulprit))
			this.outline('culprit', item, lane);
		if (items.includes(this.selected))
			this.outline('ink', this.selected, lane);
	}

	// A line from each lane that had the request to the next.
	drawHandovers() {
		const visits = this.lanes.flatMap(lane => lane.items.filter(item => item.isVisit)
			.map(item => ({ ...item, y: lane.top + lane.height / 2 })));

		visits.sort((a, b) => a.from - b.from || a.until - b.until).forEach((visit, i) => {
			const last = visits[i - 1];

			if (last && last.until === visit.from)
				this.box('ink', Math.round(this.x(visit.from)) - 1, last.y, 1,
					visit.y - last.y);
		});
	}

	drawNames(group) {
		const room = this.isNarrow ? this.width : GUTTER - NOTE_WIDTH;
		const height = this.isNarrow ? LANE_HEIGHT - 6 : group.lanes[0].height;

		this.box('rule', 0, group.top - 5, this.width, 1);
		if (this.isNarrow)
			this.box('card', 0, group.top, this.pen.measureText(group.label).width + 4,
				height);
		this.text('ink', [group.label], 0, group.top + height / 2, room);
		for (const lane of group.lanes)
			this.textBefore('faint', lane.note, this.gutter - 6,
				lane.top + lane.height / 2);
	}

	draw() {
		const { pen } = this;

		if (!this.canvas.clientWidth)
			return;
		this.layOut();
		this.clear(this.height);
		pen.save();
		pen.rect(this.gutter, 0, this.room, this.height);
		pen.clip();
		this.drawAxis();
		this.lanes.forEach(lane => this.drawLane(lane));
		this.drawHandovers();
		pen.restore();
		this.groups.forEach(group => this.drawNames(group));
	}

	// What is drawn last lies on top; an item too thin to point at is found from close by.
	itemAt({ offsetX: x, offsetY: y }) {
		const lane = this.lanes.find(one => y >= one.top && y < one.top + one.height);
		const distance = item => Math.max(this.x(item.from) - x, x - this.x(item.until), 0);
		let nearest = null;

		for (const item of lane && x >= this.gutter ? lane.items : []) {
			if (distance(item) <= (nearest ? distance(nearest) : ITEM_REACH))
				nearest = item;
		}
		return nearest;
	}
}
