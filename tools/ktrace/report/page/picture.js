// SPDX-License-Identifier: MIT
// What the pictures on a canvas share. A subclass has draw(), which starts with clear().
/* global element, count */
/* exported Picture, timeTicks */

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
	for (const canvas of document.querySelectorAll('canvas'))
		canvas.dispatchEvent(new Event('redraw'));
});

// Round times from one to another, at least so far apart, as [time, label].
function timeTicks(from, until, least) {
	const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
	const step = power * [1, 2, 5, 10].find(n => n * power >= least);
	const [unit, name] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]
		.find(([size]) => size <= step);
	const ticks = [];

	for (let n = Math.ceil(from / step); n * step <= until; n++)
		ticks.push([n * step, `${count(n * step / unit + 0)} ${name}`]);
	return ticks;
}

class Picture {
	constructor(description) {
		this.canvas = element('canvas');
		this.canvas.tabIndex = 0;
		this.canvas.setAttribute('aria-label', description);
		this.canvas.addEventListener('redraw', () => this.draw());
		this.pen = this.canvas.getContext('2d');
		this.width = 0;
		// The height may follow the width, and that must not start another round.
		new ResizeObserver(() => {
			if (this.canvas.clientWidth !== this.width)
				requestAnimationFrame(() => this.draw());
		}).observe(this.canvas);
	}

	clear(height) {
		const { canvas, pen } = this;

		this.width = canvas.clientWidth;
		this.colors = {};
		this.style = getComputedStyle(canvas);
		canvas.style.height = `${height}px`;
		canvas.width = this.width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = '11.5px system-ui, sans-serif';
		pen.textBaseline = 'middle';
	}

	color(name) {
		if (!this.colors[name])
			this.colors[name] = this.style.getPropertyValue(`--${name}`);
		return this.colors[name];
	}

	box(color, ...rectangle) {
		this.pen.fillStyle = this.color(color);
		this.pen.fillRect(...rectangle);
	}

	// Writes the first of the forms that fits, or else what fits of the last.
	text(color, forms, x, y, room = Infinity) {
		const { pen } = this;
		const fits = text => text.length * 3 < room && pen.measureText(text).width <= room;
		const last = forms[forms.length - 1];
		let text = forms.find(fits);

		for (let n = Math.min(last.length, Math.floor(room / 4)); !text && n > 2; n--)
			text = [`${last.slice(0, n)}…`].find(fits);
		pen.fillStyle = this.color(color);
		pen.fillText(text || '', x, y);
	}

	textBefore(color, text, x, y) {
		this.text(color, [text], x - this.pen.measureText(text).width, y);
	}
}
