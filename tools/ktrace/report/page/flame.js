// SPDX-License-Identifier: MIT
// The flame graph: callers above callees, each as wide as its time.
/* global element, button, searchBox, count, counted, duration, percent, nameColor, nameForms,
   withTip, hideTip, place */
/* exported flameGraph */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.001;
const LETTER_WIDTH = 7;

// Each frame comes after its parent, and the root is the first.
function flameFrames(rows) {
	const frames = rows.map(([, name, total, self, calls], index) =>
		({ name, total, self, calls, index, children: [] }));

	rows.forEach(([parent], i) => {
		frames[i].parent = frames[parent];
		if (parent >= 0)
			frames[parent].children.push(frames[i]);
	});
	frames.forEach(frame => frame.children.sort((a, b) => b.total - a.total));
	return frames;
}

function frameTip(frame, root) {
	const share = `${duration(frame.total)} (${percent(frame.total, root.total)})`;
	const own = `, self ${duration(frame.self)}, count ${count(frame.calls)}`;

	return `${frame.name}\n${share}${frame === root ? '' : own}`;
}

function frameLabel(frame, pixels) {
	const forms = pixels > 2 * LETTER_WIDTH ? nameForms(frame.name) : [frame.name];

	return forms.find(form => form.length * LETTER_WIDTH <= pixels) || forms.pop();
}

// Sets each frame's isMatch, and its matchedTime: the time in matches, at or below it.
function markMatches(frames, wanted) {
	for (const frame of frames) {
		frame.isMatch = Boolean(wanted && frame.parent) &&
			frame.name.toLowerCase().includes(wanted);
		frame.matchedTime = 0;
	}
	for (const frame of [...frames].reverse()) {
		if (frame.isMatch)
			frame.matchedTime = frame.total;
		if (frame.parent)
			frame.parent.matchedTime += frame.matchedTime;
	}
	return frames.filter(frame => frame.isMatch).sort((a, b) => b.total - a.total);
}

class Flame {
	constructor(flame) {
		this.frames = flameFrames(flame.frames);
		this.root = this.frames[0];
		this.isPartial = flame.omitted > 0;
		this.graph = element('div', 'flame');
		this.found = element('span', 'hint found');
		this.found.setAttribute('role', 'status');
		this.next = button('Next match', () => this.goToNextMatch());
		this.next.hidden = true;
		this.matches = [];
		this.wanted = '';
	}

	goTo(frame) {
		place.go({ frame: frame.index || null, section: 'flame' });
	}

	goToNextMatch() {
		const { matches } = this;

		if (matches.length)
			this.goTo(matches[(matches.indexOf(this.focus) + 1) % matches.length]);
	}

	search(wanted) {
		this.matches = markMatches(this.frames, wanted);
		const { matchedTime, total } = this.root;
		const sum = `${counted(this.matches.length, 'frame')}, ` +
			`${duration(matchedTime)} (${percent(matchedTime, total)})`;

		this.wanted = wanted;
		this.next.hidden = !this.matches.length;
		if (!wanted)
			this.found.textContent = '';
		else if (!this.matches.length)
			this.found.textContent = 'No match';
		else
			this.found.textContent = this.isPartial ? `At least ${sum}` : sum;
		this.draw(this.focus);
	}

	put(frame, left, width, depth) {
		const style = frame.isMatch ? 'match' : this.wanted ? 'dim' : '';
		const node = button(frameLabel(frame, width * this.width), () => this.goTo(frame),
			style);

		node.style.left = `min(${100 * left}%, 100% - 4px)`;
		node.style.width = `${100 * width}%`;
		node.style.top = `${depth * FRAME_HEIGHT}px`;
		node.style.background = frame.parent ? nameColor(frame.name) : 'var(--stage)';
		this.graph.append(withTip(node, frameTip(frame, this.root)));
		this.height = Math.max(this.height, depth + 1);
		return node;
	}

	// However narrow a match is, it is drawn, unless another has its spot.
	putCallees(frame, left, depth, spots) {
		for (const child of frame.children) {
			const width = child.total / this.focus.total;
			const spot = `${depth} ${Math.floor(left / NARROWEST_FRAME)}`;

			if (width >= NARROWEST_FRAME || child.isMatch && !spots.has(spot)) {
				this.put(child, left, width, depth);
				spots.add(spot);
			}
			if (width >= NARROWEST_FRAME || child.matchedTime)
				this.putCallees(child, left, depth + 1, spots);
			left += width;
		}
	}

	draw(focus) {
		const hadKeyboard = this.graph.contains(document.activeElement);
		const callers = [];

		Object.assign(this, { focus, height: 0, width: document.body.clientWidth });
		hideTip();
		this.graph.replaceChildren();
		for (let caller = focus.parent; caller; caller = caller.parent)
			callers.unshift(caller);
		callers.forEach((caller, depth) => this.put(caller, 0, 1, depth));
		const node = this.put(focus, 0, 1, callers.length);

		this.putCallees(focus, 0, callers.length + 1, new Set());
		this.graph.style.height = `${this.height * FRAME_HEIGHT}px`;
		if (hadKeyboard)
			node.focus();
	}
}

function flameGraph(data) {
	const flame = new Flame(data);
	const search = searchBox('Find a name', wanted => flame.search(wanted));

	search.addEventListener('keydown', event => event.key === 'Enter' && flame.goToNextMatch());
	place.watch(() => {
		const frame = flame.frames[place.number('frame')] || flame.root;

		if (frame !== flame.focus)
			flame.draw(frame);
	});
	return [element('p', 'hint',
		'Wall-clock time in spans and functions, on all threads. Choose a frame to zoom.',
		data.cut ? ' Some stacks were cut: their time is their callers\'.' : null,
		data.omitted ? ` The ${count(data.omitted)} narrowest frames are left out.` : null),
	element('div', 'row', search, flame.next, flame.found), flame.graph];
}
