// SPDX-License-Identifier: MIT
// The part of a timeline that is in view. Beside a stage of 150 ms, one of 5 µs has no width at
// all, so the view can stretch short stages. A position is a time after that stretching.
/* exported Scale */

const SHORTEST_VIEW = 100;
// Of a stretched request's width, this part is shared equally among its stages.
const EQUAL_SHARE = 0.6;
const STRETCHED_MARGIN = 0.01;

// Maps a value by the straight lines through the points (inputs[i], outputs[i]).
function interpolate(inputs, outputs, value) {
	let i = 1;

	while (i < inputs.length - 1 && inputs[i] < value)
		i++;
	return outputs[i - 1] + (value - inputs[i - 1]) *
		(outputs[i] - outputs[i - 1]) / (inputs[i] - inputs[i - 1]);
}

class Scale {
	constructor({ stages, total, timeline }) {
		const times = stages.filter(stage => stage.count === 1)
			.flatMap(stage => [stage.offset, stage.offset + stage.duration]);
		const edges = [...new Set([0, ...times, total])].sort((a, b) => a - b);
		const share = total * EQUAL_SHARE / (edges.length - 1);

		this.positions = edges.map((edge, i) => edge * (1 - EQUAL_SHARE) + share * i);
		this.canStretch = edges.length > 2;
		this.hasSlivers = edges.some((edge, i) => edge - edges[i - 1] < total / 50);
		Object.assign(this, { edges, total, timeline });
	}

	position(time) {
		return this.isStretched ? interpolate(this.edges, this.positions, time) : time;
	}

	time(position) {
		if (!this.isStretched)
			return position;
		return interpolate(this.positions, this.edges, position);
	}

	// It then shows all.
	stretch(isStretched) {
		const { from, until } = this.timeline;
		const margin = this.total * STRETCHED_MARGIN;

		this.isStretched = isStretched && this.canStretch;
		this.first = this.isStretched ? -margin : from;
		this.last = this.isStretched ? this.total + margin :
			Math.max(until, from + SHORTEST_VIEW);
		this.show(this.first, this.last);
	}

	get isWhole() {
		return this.right - this.left >= (this.last - this.first) * (1 - 1e-9);
	}

	show(left, right) {
		const length = Math.min(right - left, this.last - this.first);

		this.left = Math.max(Math.min(left, this.last - length), this.first);
		this.right = this.left + length;
		this.from = this.time(this.left);
		this.until = this.time(this.right);
	}

	showTimes(from, until) {
		const lack = Math.max(SHORTEST_VIEW - (until - from), 0);

		this.show(this.position(from - lack / 2), this.position(until + lack / 2));
	}

	// Shows these times, with a margin.
	fit(from, until) {
		this.showTimes(from, until);
		this.zoom(1 / 1.2);
	}

	// What is at this part of the view's width stays there.
	zoom(wanted, part = 0.5) {
		const most = Math.max((this.until - this.from) / SHORTEST_VIEW, 1);
		const factor = Math.min(wanted, most);
		const length = this.right - this.left;
		const left = this.left + part * (length - length / factor);

		this.show(left, left + length / factor);
	}

	// By a part of the view's width.
	pan(part) {
		const step = part * (this.right - this.left);

		this.show(this.left + step, this.right + step);
	}

	// The part of the view's width at which a time lies.
	partAt(time) {
		return (this.position(time) - this.left) / (this.right - this.left);
	}
}
