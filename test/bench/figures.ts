import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const rounded = (value: number) => Math.round(value * 100) / 100;

export function parseSeed(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** The most memory that a process has held. Linux only. */
export function peakMegabytes(pid: number) {
  const [, kibibytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return Math.round((Number(kibibytes) * 1024) / 1e6);
}

/** The processor time that some processes have used. Linux only. */
export function cpuSeconds(pids: number[]) {
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13),
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) / 100;
}
