// SPDX-License-Identifier: MIT
// Usage: css.js FILE. Checks a style sheet's syntax, properties, values and variables.
/* eslint-env node */
'use strict';

const css = require('css-tree');
const path = process.argv[2];
const text = require('fs').readFileSync(path, 'utf8');

function complain(line, message) {
	console.error(`${path}:${line}: ${message}`);
	process.exitCode = 1;
}

const sheet = css.parse(text, {
	positions: true,
	onParseError: error => complain(error.line, error.message),
});

css.walk(sheet, {
	visit: 'Declaration',
	enter(node) {
		const variables = css.generate(node.value).match(/(?<=var\()--[\w-]+/g) || [];
		const { error } = css.lexer.matchDeclaration(node);

		for (const name of variables.filter(variable => !text.includes(`${variable}:`)))
			complain(node.loc.start.line, `${name} is never set`);
		if (error && !variables.length && !node.property.startsWith('--'))
			complain(node.loc.start.line, error.message);
	},
});
