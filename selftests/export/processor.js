// SPDX-License-Identifier: MIT
// node processor.js FOLDER: runs the web worker that holds Perfetto's trace processor. Its input is
// a stream of requests, and its output the stream of replies; processor.py knows their format.
'use strict';

const fs = require('fs');
const path = require('path');
const vm = require('vm');

const read = name => fs.readFileSync(path.join(process.argv[2], name));

// The worker loads its WebAssembly with this.
class FileRequest {
	open(method, name) {
		this.response = read(name);
	}

	send() {}
}

const worker = {
	XMLHttpRequest: FileRequest,
	location: { href: '' },
	importScripts() {},
	console: new console.Console(process.stderr),
	crypto: require('crypto').webcrypto,
	performance, setTimeout, clearTimeout, TextDecoder, TextEncoder, Uint8Array,
};
const port = { postMessage: reply => process.stdout.write(reply) };

worker.self = worker;
vm.runInNewContext(read('engine_bundle.js').toString(), worker);
worker.onmessage({ data: port });
// It does not say when it is ready, but it is once it has nothing left to do.
process.once('beforeExit', () => port.onmessage({ data: fs.readFileSync(0) }));
