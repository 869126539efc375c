// SPDX-License-Identifier: MIT
// The reader's place, kept in the address after its '#', so that a link, a reload and Back lead
// to it: "#request=79&from=0&until=250000".
/* exported place */

// Browsers refuse a page that changes its address at the pace of a scroll wheel.
const PLACE_DELAY_MS = 150;

class Place {
	constructor() {
		this.values = new URLSearchParams(location.hash.slice(1));
		this.watchers = [];
		addEventListener('popstate', () => {
			clearTimeout(this.timer);
			this.timer = null;
			this.values = new URLSearchParams(location.hash.slice(1));
			this.watchers.forEach(watcher => watcher());
		});
	}

	get(key) {
		return this.values.get(key);
	}

	// NaN if there is none.
	number(key) {
		const value = parseFloat(this.get(key));

		return Number.isFinite(value) ? value : NaN;
	}

	watch(watcher) {
		this.watchers.push(watcher);
		watcher();
	}

	// A null removes its key.
	change(changes) {
		for (const [key, value] of Object.entries(changes)) {
			if (value === null)
				this.values.delete(key);
			else
				this.values.set(key, value);
		}
	}

	// A sandboxed frame has no history, and the page works without one.
	store(method) {
		clearTimeout(this.timer);
		this.timer = null;
		try {
			history[method](null, '', `#${this.values}`);
		} catch (error) {
			console.warn(error);
		}
	}

	// A step that Back undoes.
	go(changes) {
		if (this.timer)
			this.store('replaceState');
		const before = `${this.values}`;

		this.change(changes);
		if (`${this.values}` !== before)
			this.store('pushState');
		this.watchers.forEach(watcher => watcher());
	}

	// A change that the page shows already, and that is no step of its own.
	note(changes) {
		this.change(changes);
		clearTimeout(this.timer);
		this.timer = setTimeout(() => this.store('replaceState'), PLACE_DELAY_MS);
	}
}

const place = new Place();
