// SPDX-License-Identifier: MIT
// What all parts of the page use. Traced text reaches the page only as text nodes, or on a canvas.
/* exported LAYERS, STATES, CAUSES, MEANINGS, element, button, searchBox, count, counted, duration,
   micros, percent, fullName, threadName, nameColor, showTip, hideTip, withTip, timeByCause,
   splitBar, swatch, legend */
'use strict';

const LAYERS = ['guest', 'kvm', 'vmm', 'halted', 'preempted', 'unattributed'];
const STATES = ['running', 'runnable', 'sleeping', 'unattributed'];
const CAUSES = ['guest', 'kvm', 'running', 'cpu_wait', 'disk', 'stopped', 'held', 'sleeping',
	'unknown'];

// Each key is a color of the style sheet. Keys share a color only if they mean the same.
const MEANINGS = {
	guest: 'in the guest',
	kvm: 'in KVM',
	vmm: 'in the VMM',
	running: 'running',
	runnable: 'waiting for a CPU',
	preempted: 'waiting for a CPU',
	cpu_wait: 'waiting for a CPU',
	disk: 'in the host\'s disk',
	stopped: 'stopped',
	held: 'held by the VMM',
	sleeping: 'sleeping',
	halted: 'halted',
	unknown: 'unknown',
	unattributed: 'unknown',
	culprit: 'culprit',
	median: 'median request',
	gap: 'largest gap',
	loss: 'lost records',
};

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

function searchBox(label, onInput) {
	const node = element('input');

	node.type = 'search';
	node.placeholder = label;
	node.setAttribute('aria-label', label);
	node.addEventListener('input', () => onInput(node.value.trim().toLowerCase()));
	return node;
}

function count(number) {
	return number.toLocaleString('en-US');
}

function counted(number, noun) {
	return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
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

// Blues, which no state or layer but the VMM's has.
function nameColor(name) {
	let hash = 0;

	for (let i = 0; i < name.length; i++)
		hash = (hash * 31 + name.charCodeAt(i)) % 9973;
	return `hsl(${200 + hash % 32}, 62%, ${72 + hash % 13}%)`;
}

function showTip({ clientX, clientY }, text) {
	const tip = document.getElementById('tip');
	const { clientWidth } = document.documentElement;

	tip.textContent = text;
	tip.hidden = false;
	tip.style.left = '0';
	tip.style.top = `${Math.min(clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
	tip.style.left = `${Math.min(clientX + 12, clientWidth - tip.offsetWidth - 4)}px`;
}

function hideTip() {
	document.getElementById('tip').hidden = true;
}

// The tip shows under a pointer, and for a keyboard or a finger while the node has the focus.
function withTip(node, text) {
	const showBelow = () => {
		const box = node.getBoundingClientRect();

		showTip({ clientX: box.left, clientY: box.bottom - 12 }, text);
	};

	node.tabIndex = 0;
	node.setAttribute('aria-label', text);
	if (node.tagName !== 'BUTTON')
		node.setAttribute('role', 'img');
	node.addEventListener('pointermove', event => showTip(event, text));
	node.addEventListener('pointerleave', event => event.pointerType === 'touch' || hideTip());
	node.addEventListener('focus', showBelow);
	node.addEventListener('blur', hideTip);
	return node;
}

// What the known causes leave of a duration is unknown.
function timeByCause({ causes = {}, duration: whole }) {
	const known = CAUSES.filter(kind => kind !== 'unknown')
		.reduce((sum, kind) => sum + (causes[kind] || 0), 0);

	return { ...causes, unknown: Math.max(whole - known, 0) };
}

// A bar whose parts are times[key], out of a full width of whole.
function splitBar(times, keys, whole) {
	const present = keys.filter(key => times[key]);
	const bar = element('div', 'bar', present.map(key => {
		const part = element('span');

		part.style.width = percent(times[key], whole);
		part.style.background = `var(--${key})`;
		return part;
	}));
	const lines = present.map(key => `${MEANINGS[key]}: ${duration(times[key])}`);

	return present.length ? withTip(bar, lines.join('\n')) : bar;
}

function swatch(key) {
	const node = element('span', `swatch is-${key}`);

	node.style.setProperty('--fill', `var(--${key})`);
	return node;
}

// One entry for each meaning that these keys have.
function legend(keys) {
	const present = Object.keys(MEANINGS).filter(key => keys.includes(key));
	const byMeaning = new Map(present.map(key => [MEANINGS[key], key]));

	return element('div', 'legend', [...byMeaning].map(([meaning, key]) =>
		element('span', '', swatch(key), meaning)));
}
