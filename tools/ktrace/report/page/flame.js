// SPDX-License-Identifier: MIT
// The flame graph: callers above callees, each as wide as its time.
/* global element, button, count, duration, percent, nameColor, withTip, hideTip */
/* exported flameGraph */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.001;

function flameTree(rows) {
	const frames = rows.map(([, name, total, self, calls]) =>
		({ name, total, self, calls, children: [] }));

	rows.forEach(([parent], i) => {
		frames[i].parent = frames[parent];
		if (parent >= 0)
			frames[parent].children.push(frames[i]);
	});
	frames.forEach(frame => frame.children.sort((a, b) => b.total - a.total));
	return frames[0];
}

function frameTip(frame, root) {
	const share = `${duration(frame.total)} (${percent(frame.total, root.total)})`;
	const own = `, self ${duration(frame.self)}, count ${count(frame.calls)}`;

	return `${frame.name}\n${share}${frame === root ? '' : own}`;
}

function flameGraph(flame) {
	const root = flameTree(flame.frames);
	const graph = element('div', 'flame');
	const search = element('input');
	let focus = root;
	let height;

	function place(frame, left, width, depth) {
		const node = button(frame.name, () => draw(frame),
			frame.name.includes(search.value) ? '' : 'dim');

		node.style.left = `${100 * left}%`;
		node.style.width = `${100 * width}%`;
		node.style.top = `${depth * FRAME_HEIGHT}px`;
		node.style.background = frame === root ? 'var(--stage)' : nameColor(frame.name);
		graph.append(withTip(node, frameTip(frame, root)));
		height = Math.max(height, depth + 1);
	}

	function placeTree(frame, left, depth) {
		place(frame, left, frame.total / focus.total, depth);
		for (const child of frame.children) {
			if (child.total / focus.total >= NARROWEST_FRAME)
				placeTree(child, left, depth + 1);
			left += child.total / focus.total;
		}
	}

	function draw(frame) {
		const callers = [];

		focus = frame;
		height = 0;
		hideTip();
		graph.replaceChildren();
		for (let caller = focus.parent; caller; caller = caller.parent)
			callers.unshift(caller);
		callers.forEach((caller, depth) => place(caller, 0, 1, depth));
		placeTree(focus, 0, callers.length);
		graph.style.height = `${height * FRAME_HEIGHT}px`;
	}

	search.type = 'search';
	search.placeholder = 'Find a name';
	search.setAttribute('aria-label', search.placeholder);
	search.addEventListener('input', () => draw(focus));
	draw(root);
	return [element('div', 'row', element('span', 'hint',
		'Wall-clock time in spans and functions, on all threads. Click a frame to zoom.',
		flame.cut ? ' Some stacks were cut: their time is their callers\'.' : null),
	search), graph];
}
