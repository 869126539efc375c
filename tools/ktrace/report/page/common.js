// SPDX-License-Identifier: MIT
// What all parts of the page use. Traced text reaches the page only as text nodes, or on a canvas.
/* exported LAYERS, STATES, element, button, count, duration, micros, percent, fullName,
   threadName, nameColor, showTip, hideTip, withTip, splitBar, legend */
'use strict';

const LAYERS = ['guest', 'kvm', 'vmm', 'halted', 'preempted', 'unattributed'];
const STATES = ['running', 'runnable', 'sleeping', 'unattributed'];

function element(tag, className, ...children) {
	const node = document.createElement(tag);

	if (className)
		node.className = className;
	for (const child of children.flat())
		if (child !== null && child !== undefined)
			node.append(child);
	return node;
}

function button(label, onClick, className) {
	const node = element('button', className, label);

	node.type = 'button';
	node.addEventListener('click', onClick);
	return node;
}

function count(number) {
	return number.toLocaleString('en-US');
}

function threeDigits(value) {
	return value.toFixed(value < 9.995 ? 2 : Number(value < 99.95));
}

function duration(ns) {
	const units = ['ns', 'µs', 'ms', 's'];
	let unit = 0;

	for (; ns >= 999.5 && unit < units.length - 1; unit++)
		ns /= 1000;
	return `${unit ? threeDigits(ns) : Math.round(ns)} ${units[unit]}`;
}

function micros(ns) {
	if (ns === null)
		return '–';
	if (ns >= 100000 || ns % 1000 === 0)
		return count(Math.round(ns / 1000));
	return ns < 1000 ? (ns / 1000).toFixed(3) : threeDigits(ns / 1000);
}

function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

function fullName(named) {
	return `${named.category}:${named.name}${named.to ? ` → ${named.to}` : ''}` +
		(named.in_guest ? ' (guest)' : '');
}

function threadName(thread) {
	return thread.comm ? `${thread.comm} (${thread.tid})` : `thread ${thread.tid}`;
}

// Blues to violets, which no state or layer but the VMM's has.
function nameColor(name) {
	let hash = 0;

	for (let i = 0; i < name.length; i++)
		hash = (hash * 31 + name.charCodeAt(i)) % 9973;
	return `hsl(${185 + hash % 90}, 62%, ${74 + hash % 9}%)`;
}

function showTip(event, text) {
	const tip = document.getElementById('tip');

	tip.textContent = text;
	tip.hidden = false;
	tip.style.left = '0';
	tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
	tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24)}px`;
}

function hideTip() {
	document.getElementById('tip').hidden = true;
}

function withTip(node, text) {
	node.addEventListener('pointermove', event => showTip(event, text));
	node.addEventListener('pointerleave', hideTip);
	return node;
}

// A bar whose parts are times[key], out of a full width of whole.
function splitBar(times, keys, whole) {
	return element('div', 'bar', keys.filter(key => times[key]).map(key => {
		const part = withTip(element('span'), `${key}: ${duration(times[key])}`);

		part.style.width = percent(times[key], whole);
		part.style.background = `var(--${key})`;
		return part;
	}));
}

function legend(keys) {
	return element('div', 'legend', keys.map(key => {
		const swatch = element('span', 'swatch');

		swatch.style.background = `var(--${key})`;
		return element('span', '', swatch, key);
	}));
}
