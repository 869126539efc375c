// SPDX-License-Identifier: MIT
// Added to a report's page by page_test.c: it uses the page as a reader would, and leaves what it
// saw in the title, as JSON that needs no escaping.
'use strict';

const seen = { errors: [] };
const all = selector => [...document.querySelectorAll(selector)];
const textOf = selector => all(selector).map(node => node.textContent).join('\n');
const press = label => all('button').find(node => node.textContent.includes(label)).click();

function pointAt(canvas, type, part, y, more) {
	const box = canvas.getBoundingClientRect();
	const place = { clientX: box.left + box.width * part, clientY: box.top + y, ...more };

	canvas.dispatchEvent(new (type === 'wheel' ? WheelEvent : MouseEvent)(type, place));
}

// Every tip on the way down the middle of the timeline.
function tipsOf(canvas) {
	const tips = new Set();

	for (let y = 0; y < canvas.clientHeight; y += 3) {
		pointAt(canvas, 'pointermove', 0.6, y);
		tips.add(textOf('#tip'));
	}
	return [...tips].join('\n');
}

function useTimeline() {
	const canvas = document.querySelector('.timeline canvas');

	press('All');
	const picture = canvas.toDataURL();

	seen.tips = tipsOf(canvas);
	seen.whole = textOf('.view');
	press('Zoom in');
	seen.zoomed = textOf('.view');
	seen.redrawn = canvas.toDataURL() !== picture;
	pointAt(canvas, 'wheel', 0.5, 40, { deltaY: 5000 });
	seen.wheeled = textOf('.view');
}

function usePage() {
	seen.text = textOf('main');
	seen.sections = all('section').map(node => node.id).join(' ');
	seen.culprit = textOf('#slowest table:not(.events) tr.culprit td');
	useTimeline();
	all('.picker button')[1].click();
	seen.second = textOf('.verdict strong');
	all('#flows .spark')[0].click();
	seen.bins = all('.histogram .bins span').filter(bar => bar.offsetHeight).length;
	seen.frames = textOf('.flame button');
	all('.flame button')[1].click();
	seen.zoomedFrames = textOf('.flame button');
	seen.foreign = all('main img, main script, main b').length + Number('hit' in window);
	seen.fetched = performance.getEntriesByType('resource').length;
}

addEventListener('error', event => seen.errors.push(event.message));
addEventListener('load', () => {
	try {
		usePage();
	} finally {
		document.title = JSON.stringify(seen).replace(/[^ -~]|[<>&]/g, c =>
			`\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
	}
});
