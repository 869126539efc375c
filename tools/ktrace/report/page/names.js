// SPDX-License-Identifier: MIT
// Shorter forms of long names. Most of a C++ or Rust name is in brackets, and what tells it from
// others is usually the method's name, near its end.
/* exported shortNames, shortName, withShortNames, nameForms */

const LONGEST_PLAIN_NAME = 60;
const DEEPEST_SHOWN = 3;
// Operators and arrows have brackets that do not nest.
const NAME_PARTS = /operator(?:\(\)|<=>|->\*?|<<?=?|>>?=?)|\(anonymous namespace\)|->|[^]/g;

// Empties the brackets that lie within so many others.
function collapse(name, shownDepth) {
	let depth = 0;
	let result = '';

	for (const part of name.match(NAME_PARTS) || []) {
		const closes = part === '>' || part === ')';

		if (closes && --depth < 0)
			return name;
		if (depth <= shownDepth)
			result += part;
		if ((part === '<' || part === '(') && depth++ === shownDepth)
			result += '…';
	}
	return depth ? name : result;
}

function shortName(name, shownDepth = 0) {
	const isLong = name.length > LONGEST_PLAIN_NAME && name.includes('::');

	return isLong ? collapse(name, shownDepth) : name;
}

function withShortNames(sentence, names) {
	return names.filter(Boolean).sort((a, b) => b.length - a.length)
		.reduce((text, name) => text.split(name).join(shortName(name)), sentence);
}

// A map from each name to its shortest form that no other of them has.
function shortNames(names) {
	const result = new Map();
	let left = [...new Set(names)];

	for (let depth = 0; depth <= DEEPEST_SHOWN && left.length; depth++) {
		const owners = new Map();

		for (const name of left) {
			const short = shortName(name, depth);

			result.set(name, short);
			owners.set(short, (owners.get(short) || 0) + 1);
		}
		left = left.filter(name => owners.get(result.get(name)) > 1);
	}
	left.forEach(name => result.set(name, name));
	return result;
}

// Ever shorter forms, for a label that has little room. The last is the method's name.
function nameForms(name) {
	if (!name.includes('::'))
		return [name];
	const short = collapse(name, 0);
	const scopes = short.replace(/\(…\)[^:]*$/, '').split('::');

	return [shortName(name), short, scopes.slice(-2).join('::'), scopes[scopes.length - 1]];
}
