// SPDX-License-Identifier: MIT
// The tables of the whole trace.
/* global LAYERS, CAUSES, MEANINGS, SPREAD, element, count, counted, duration, percent, fullName,
   threadName, shortName, timeByCause, splitBar, swatch, legend, table, nameColumn, textColumn,
   countColumn, timeColumn */
/* exported namesTable, groupsTable, instancesTable, vcpusTable, exitsTable, countersTable,
   causesTable */

// No column, unless the rows are of several VMs.
function vmColumns(rows) {
	const name = row => row.instance || '';

	return new Set(rows.map(name)).size > 1 ? [textColumn('VM', name)] : [];
}

function namesTable(rows) {
	const columns = [nameColumn('Name', rows, fullName), ...vmColumns(rows),
		countColumn('Count', 'count'), timeColumn('Total', 'total'),
		timeColumn('Self', 'self'), ...SPREAD];

	if (rows.some(row => row.unfinished))
		columns.push(countColumn('Unfinished', 'unfinished'));
	return table(columns, rows);
}

function groupsTable(rows, report) {
	return table([nameColumn('Name', rows, fullName), ...vmColumns(rows),
		nameColumn(report.by, rows, row => row.value), countColumn('Count', 'count'),
		timeColumn('Total', 'total'), ...SPREAD], rows);
}

function instancesTable(rows) {
	const times = row => row.vcpu_time || {};
	const layers = LAYERS.filter(key => rows.some(row => times(row)[key]));
	const bar = row => splitBar(times(row), LAYERS, times(row).total);

	return [table([
		nameColumn('VM', rows, row => row.instance), countColumn('Requests', 'count'),
		...SPREAD, countColumn('vCPUs', 'vcpus'), countColumn('Exits', 'exits'),
		...layers.length ? [{ title: 'vCPU time', style: 'left wide', show: bar }] : [],
		countColumn('Events', 'events'), countColumn('Lost', 'lost'),
	], rows), legend(layers)];
}

function vcpusTable(rows) {
	const share = key => ({
		title: { kvm: 'KVM', vmm: 'VMM' }[key] || key[0].toUpperCase() + key.slice(1),
		figure: row => row[key],
		show: row => row[key] ? [`${duration(row[key])} `,
			element('span', 'hint', percent(row[key], row.total))] : '0',
	});
	const layers = LAYERS.filter(key => key !== 'unattributed' || rows.some(row => row[key]));

	return [table([
		...vmColumns(rows),
		textColumn('vCPU', row => 'vcpu' in row ? `${row.vcpu}` : '?'),
		textColumn('Thread', threadName),
		{ title: '', style: 'wide', show: row => splitBar(row, LAYERS, row.total) },
		...layers.map(share),
	], rows), legend(layers)];
}

function exitsTable(rows) {
	const name = row => row.space ?
		`${row.space} 0x${row.address.toString(16)} ${row.direction}` : row.reason;
	const servers = row => row.served_by.map(named => shortName(fullName(named))).join(', ');

	return table([textColumn('Exit', name), ...vmColumns(rows), countColumn('Count', 'count'),
		countColumn('To VMM', 'to_vmm'), timeColumn('Total', 'total'), ...SPREAD,
		{ ...textColumn('Served by', servers), style: 'left name' }], rows);
}

function countersTable(rows) {
	const name = row => fullName(row) + ('key' in row ? ` [${row.key}]` : '');
	const show = value => Number.isInteger(value) ? count(value) :
		typeof value === 'number' ? `${Number(value.toPrecision(6))}` : value;
	const value = title => ({
		title,
		figure: row => row[title.toLowerCase()],
		show: row => show(row[title.toLowerCase()]),
	});
	const process = textColumn('Process', row => `${row.pid}`);

	return table([nameColumn('Name', rows, name), ...vmColumns(rows),
		...new Set(rows.map(row => row.pid)).size > 1 ? [process] : [],
		countColumn('Count', 'count'),
		...['First', 'Last', 'Min', 'Mean', 'Max'].map(value)], rows);
}

// A row for each cause, and a column for each band of requests, from the quickest to the slowest.
function causesTable({ bands }) {
	const times = bands.map(timeByCause);
	const kinds = CAUSES.filter(kind => times.some(time => time[kind]));
	const slowest = times[times.length - 1];
	const title = (band, i) => {
		if (i && i === bands.length - 1)
			return `The slowest ${band.count > 1 ? count(band.count) : 'request'}`;
		return `${counted(band.count, 'request')} up to ${duration(band.max)}`;
	};
	const bandColumn = (band, i) => ({
		title: title(band, i),
		style: 'band',
		show: kind => times[i][kind] ? [`${duration(times[i][kind] / band.count)} `,
			element('span', 'hint', percent(times[i][kind], band.duration)),
			splitBar(times[i], [kind], band.duration)] : '0',
	});
	const name = kind => [swatch(kind), MEANINGS[kind]];

	kinds.sort((a, b) => (slowest[b] || 0) - (slowest[a] || 0));
	return [element('p', 'hint', 'Where a request spent its time, on average.'),
		table([{ title: 'Cause', style: 'left', show: name },
			...bands.map(bandColumn).reverse()], kinds)];
}
