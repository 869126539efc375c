// SPDX-License-Identifier: MIT
// Latency over time. A request that was followed has a ring, which is a button that opens it.
/* global MEANINGS, Picture, timeTicks, element, button, count, counted, duration, shortName,
   showTip, hideTip, withTip, legend, place, requestLinks, chosenRequest, openRequest */
/* exported scatterPlot */

const PLOT = { left: 56, right: 12, top: 12, bottom: 22, height: 150 };
const SCATTER_MARGIN = 0.02;
const POINT_REACH = 12;

function pointTip(point) {
	const mostly = point.cause === 'unknown' ? '' : `, mostly ${MEANINGS[point.cause]}`;
	const alike = point.alike > 1 ? `\nthe slowest of ${count(point.alike)} on this spot` : '';

	return `${shortName(point.name)} #${count(point.number)}: ${duration(point.total)}` +
		`${mostly}\n${duration(point.at)} into the trace${alike}`;
}

class Scatter extends Picture {
	constructor(points, rings) {
		super('Latency over time. The arrow keys step through the requests.');
		const range = key => {
			const values = [...points, ...rings].map(point => point[key]);

			return [Math.min, Math.max].map(pick =>
				values.reduce((a, b) => pick(a, b)));
		};
		const [first, last] = range('at');
		const [low, high] = range('total').map(total => Math.log10(Math.max(total, 1)));
		const margin = Math.max((last - first) * SCATTER_MARGIN, 1);

		Object.assign(this, { points, rings, from: first - margin, until: last + margin });
		// The powers of ten at the bottom and the top.
		this.low = Math.floor(low);
		this.high = Math.max(high, Math.round(high), this.low + 1);
	}

	x(at) {
		const part = (at - this.from) / (this.until - this.from);

		return PLOT.left + part * (this.width - PLOT.left - PLOT.right);
	}

	y(total) {
		const part = (Math.log10(Math.max(total, 1)) - this.low) / (this.high - this.low);

		return PLOT.top + (1 - part) * (PLOT.height - PLOT.top - PLOT.bottom);
	}

	drawAxes() {
		const least = (this.until - this.from) * 90 / (this.width - PLOT.left);
		const step = Math.ceil((this.high - this.low) / 6);

		for (let power = this.low; power <= this.high; power += step) {
			const y = Math.round(this.y(10 ** power));

			this.box('rule', PLOT.left, y, this.width, 1);
			this.textBefore('faint', duration(10 ** power).replace(/\.0+/, ''),
				PLOT.left - 6, y);
		}
		for (const [at, label] of timeTicks(Math.max(this.from, 0), this.until, least)) {
			const x = Math.round(this.x(at));

			this.box('rule', x, 0, 1, PLOT.height - 4);
			if (x + 4 + this.pen.measureText(label).width < this.width)
				this.text('faint', [label], x + 4, PLOT.height - 9);
		}
	}

	dot(point, color, radius) {
		this.pen.fillStyle = this.color(color);
		this.pen.beginPath();
		this.pen.arc(this.x(point.at), this.y(point.total), radius, 0, 2 * Math.PI);
		this.pen.fill();
		// These are too pale to be seen without an edge.
		if (color === 'unknown' || color === 'sleeping') {
			this.pen.strokeStyle = this.color('faint');
			this.pen.stroke();
		}
	}

	draw() {
		const radius = this.points.length > 2000 ? 2 : 3;

		if (!this.canvas.clientWidth)
			return;
		this.clear(PLOT.height);
		this.drawAxes();
		for (const point of this.points)
			this.dot(point, point.cause, radius);
		if (this.selected)
			this.dot(this.selected, 'ink', 4);
		for (const { node, at, total } of this.rings) {
			node.style.left = `${this.x(at)}px`;
			node.style.top = `${this.y(total)}px`;
		}
	}

	pointAt({ offsetX, offsetY }) {
		const distance = point =>
			Math.hypot(this.x(point.at) - offsetX, this.y(point.total) - offsetY);
		const nearest = this.points.reduce((a, b) => distance(b) < distance(a) ? b : a);

		return distance(nearest) <= POINT_REACH ? nearest : null;
	}
}

function ring(request, link, report) {
	const at = Math.max(request.ts - report.begin, 0);
	const tip = `${shortName(request.name)} #${count(request.number)}: ` +
		`${duration(request.total)}\n${duration(at)} into the trace`;
	const node = button('', () => {
		openRequest(link);
		document.getElementById('slowest').scrollIntoView({ block: 'nearest' });
	}, 'ring');

	return { node: withTip(node, tip), at, total: request.total, request };
}

function listenToScatter(plot, details) {
	const { canvas, points } = plot;
	const isFollowed = point => plot.rings.some(({ request }) =>
		request.name === point.name && request.number === point.number &&
		request.total === point.total);

	function select(point) {
		const advice = point && !isFollowed(point) ?
			'. It was not followed; --slowest N follows more.' : '.';

		plot.selected = point;
		details.textContent = point ? pointTip(point).replace(/\n/g, ', ') + advice : '';
		plot.draw();
	}

	canvas.addEventListener('pointermove', event => {
		const point = plot.pointAt(event);

		if (point)
			showTip(event, pointTip(point));
		else
			hideTip();
	});
	canvas.addEventListener('pointerleave', hideTip);
	canvas.addEventListener('click', event => select(plot.pointAt(event)));
	canvas.addEventListener('keydown', event => {
		const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];

		if (step && !event.altKey)
			select(points[points.indexOf(plot.selected) + step] || plot.selected);
	});
}

function scatterPlot(scatter, report) {
	const points = scatter.points.map(([at, total, alike, name, number, cause]) =>
		({ at, total, alike, name, number, cause })).sort((a, b) => a.at - b.at);
	const links = requestLinks(report.slowest);
	const rings = report.slowest.map((request, i) => ring(request, links[i], report));
	const plot = new Scatter(points, rings);
	const details = element('p', 'details');
	const all = points.reduce((sum, point) => sum + point.alike, 0);
	const causes = points.map(point => point.cause);
	const hasCauses = causes.some(cause => cause !== 'unknown');

	details.setAttribute('role', 'status');
	listenToScatter(plot, details);
	place.watch(() => {
		const chosen = Math.max(chosenRequest(links), 0);

		rings.forEach(({ node }, i) => node.setAttribute('aria-pressed', i === chosen));
	});
	// Where rings overlap, the slower one lies on top.
	rings.forEach(({ node }, i) => node.style.zIndex = rings.length - i);
	return [element('div', 'plot', plot.canvas, rings.map(({ node }) => node)),
		element('div', 'row', element('span', 'hint', `${counted(all, 'request')}. `,
			rings.length ? 'Choose one with a ring to open it.' : null),
		hasCauses ? legend(causes) : null), details];
}
