import { readdir } from 'node:fs/promises';
import { join, parse } from 'node:path';
import * as z from 'zod';
import { InputError, toMessage } from '../../../lib/primitives/errors.ts';
import { MIB, readText } from '../../../lib/text/read.ts';
import { INSTANCE_TYPES } from './instance-types.ts';
import type { ReplicaSet, Workload } from './workloads.ts';
import { toWorkload } from './workloads.ts';

/** A spreadsheet may write 20000.0 or 2E+04. It is not clear what 20.000 is. */
const NUMBER = /^\d+(\.00?|(\.\d+)?e\+?\d+)?$/i;
const WHOLE = 'must be a whole number, with no unit or separator';
const count = z.string().regex(NUMBER, WHOLE).transform(Number).pipe(z.int(WHOLE));
const Row = z.object({ name: z.string(), cpu_milli: count, memory_mib: count, peak: count, trough: count });
const COLUMNS = Object.keys(Row.shape);

/** The records that hold anything, each with the line that it starts on. */
function splitRecords(path: string, text: string) {
  const [separator] = /[,;\t]/.exec(text) ?? [','];
  // A field of RFC 4180, quoted or bare, and what ends it.
  const field = new RegExp(`(?: *"((?:[^"]|"")*)" *|([^"${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, 'y');
  const records = [{ line: 1, fields: [] as string[] }];
  for (let line = 1; ; ) {
    const [all, quoted, bare, end] = field.exec(text) ?? [];
    if (all === undefined) throw new InputError(`${path}, line ${line}: a quote is out of place or never closed`);
    records.at(-1).fields.push((quoted?.replaceAll('""', '"') ?? bare).trim());
    line += all.match(/\r\n?|\n/g)?.length ?? 0;
    if (end === '') return records.filter(({ fields }) => fields.some(Boolean));
    if (end !== separator) records.push({ line, fields: [] });
  }
}

function toReplicaSet(where: string, header: string[], fields: string[]): ReplicaSet {
  if (fields.length !== header.length)
    throw new InputError(`${where}: there are ${fields.length} fields, and the header has ${header.length}`);
  const row = Object.fromEntries(header.map((column, index) => [column, fields[index]]));
  const { data, error } = Row.safeParse(row);
  if (error) {
    const [{ path, message }] = error.issues;
    throw new InputError(`${where}: ${String(path[0])} ${message}, and is ${JSON.stringify(row[String(path[0])])}`);
  }
  const { name, cpu_milli: cpu, memory_mib: memory, peak, trough } = data;
  if (trough > peak) throw new InputError(`${where}: the trough of ${trough} is above the peak of ${peak}`);
  if (!INSTANCE_TYPES.some(({ allocatable }) => cpu <= allocatable.cpu && memory <= allocatable.memory))
    throw new InputError(`${where}: no instance type of the benchmark holds ${cpu}m of cpu and ${memory} MiB`);
  return { name, cpu, memory, peak, trough };
}

async function readWorkload(path: string): Promise<Workload> {
  const [first, ...rows] = splitRecords(path, await readText(path, MIB));
  const header = first?.fields.map((column) => column.toLowerCase()) ?? [];
  const amiss = COLUMNS.filter((wanted) => header.filter((column) => column === wanted).length !== 1);
  if (amiss.length > 0)
    throw new InputError(`${path}: the first line must be a header that has each of these once: ${amiss.join(', ')}`);
  const replicaSets = rows.map(({ line, fields }) => toReplicaSet(`${path}, line ${line}`, header, fields));
  if (!replicaSets.some(({ peak }) => peak > 0)) throw new InputError(`${path} has no pods`);
  return toWorkload(parse(path).name, replicaSets);
}

/** Each CSV file of a folder is a workload of the file's name, and each row a ReplicaSet. */
export async function readWorkloads(folder: string): Promise<Workload[]> {
  const names = await readdir(folder).catch((error) => {
    throw new InputError(`Cannot list the folder ${folder}: ${toMessage(error)}`);
  });
  const files = names.filter((name) => /^[^.].*\.csv$/i.test(name)).sort();
  if (files.length === 0) throw new InputError(`${folder} has no .csv file`);
  return Promise.all(files.map((name) => readWorkload(join(folder, name))));
}
